//! Faults, memory at awkward addresses, scheduling and observers, on small programs.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;

use wavelift_emu::{
    Access, FaultKind, Instrument, Interest, MemoryAccess, Observer, Probe, Site, Space, Watch,
    WaveView,
};
use wavelift_isa::Instruction;

use crate::device::{CODE, DATA, Device, kernel, launch};

#[test]
fn a_wave_may_straddle_four_gibibytes() {
    let device = Device::with(
        "v_lshlrev_b32 v2, 2, v0; v_mov_b32 v3, 0; v_lshl_add_u64 v[2:3], s[0:1], 0, v[2:3];
         global_load_dword v1, v[2:3], off; v_add_u32 v1, v1, v1; global_store_dword v[2:3], v1, off; s_endpgm",
    );
    assert_eq!(
        kernel()
            .run(&launch(64, 1), &device)
            .unwrap()
            .wave_instructions,
        7
    );
    assert_eq!(device.data(), (0..64).map(|n| 2 * n).collect::<Vec<_>>());
}

#[test]
fn every_item_runs_once_on_any_number_of_threads() {
    let device = Device::with(
        "v_mov_b32 v1, 0; v_mov_b32 v2, 1; global_atomic_add v1, v2, s[0:1]; s_endpgm",
    );
    for threads in [1, 3] {
        kernel().run(&launch(100_003, threads), &device).unwrap();
    }
    // A launch that starts while another runs alone must not lose updates.
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                (0..50).for_each(|_| _ = kernel().run(&launch(2000, 1), &device).unwrap())
            });
        }
    });
    assert_eq!(device.data()[0], 600_006);
}

#[test]
fn an_invalid_access_names_its_lane_and_instruction() {
    let cases = [
        (
            "global_store_dword v1, v0, s[0:1] offset:4",
            Space::Global,
            Access::Write,
            DATA + 256,
            63,
        ),
        (
            "global_load_dword v2, v1, s[0:1] offset:-4",
            Space::Global,
            Access::Read,
            DATA - 4,
            0,
        ),
        (
            "global_atomic_add v1, v0, s[0:1] offset:8",
            Space::Global,
            Access::Atomic,
            DATA + 256,
            62,
        ),
        (
            "ds_write_b32 v1, v0 offset:300",
            Space::Lds,
            Access::Write,
            512,
            53,
        ),
        (
            "scratch_load_dword v2, v1, off",
            Space::Scratch,
            Access::Read,
            16,
            4,
        ),
    ];
    for (instruction, space, access, address, lane) in cases {
        let fault =
            Device::with(&format!("v_lshlrev_b32 v1, 2, v0; {instruction}; s_endpgm")).fault();
        assert_eq!(
            fault.kind,
            FaultKind::Memory {
                space,
                access,
                address,
                bytes: 4,
                lane
            },
            "{instruction}"
        );
        assert_eq!(fault.pc, CODE + 4);
    }
}

#[test]
fn a_kernel_that_goes_astray_is_stopped() {
    let cases = [
        ("s_trap 2", "trap 2"),
        ("s_nop 0", "jump to 0x1004"),
        ("s_mov_b64 s[2:3], 0; s_setpc_b64 s[2:3]", "jump to 0x0"),
        ("s_branch -1", "stopped with 0 of 1 workgroups finished"),
        (
            "v_mov_b32 v9, 0; s_endpgm",
            "a register that the kernel did not allocate",
        ),
        (
            "v_mov_b32 v2, 0x1000; v_mov_b32 v3, 0; global_store_dword v[2:3], v0, off",
            "invalid write",
        ),
        (
            "v_mov_b32 v1, 2; global_atomic_add v1, v0, s[0:1]",
            "misaligned atomic",
        ),
    ];
    for (program, message) in cases {
        let device = Device::with(program);
        device.polls_before_stop.store(10, SeqCst);
        let fault = device.fault().to_string();
        assert!(fault.contains(message), "{program}: {fault}");
    }
}

#[test]
fn workgroups_can_wait_only_for_as_many_as_the_device_holds() {
    // Every item counts itself, then waits for the total in dword 1.
    let program = "v_mov_b32 v1, 0; v_mov_b32 v2, 1; global_atomic_add v1, v2, s[0:1];
        global_load_dwordx2 v[2:3], v1, s[0:1] sc1; v_cmp_lt_u32 vcc, v2, v3; s_cbranch_vccnz -4; s_endpgm";
    for threads in [1, 3] {
        for (workgroups, ends) in [(8, true), (12, false)] {
            let device = Device::with(program);
            device.word(1).store(64 * workgroups, SeqCst);
            device
                .polls_before_stop
                .store(if ends { u64::MAX } else { 40 }, SeqCst);
            let outcome = kernel().run(&launch(64 * workgroups, threads), &device);
            assert_eq!(
                outcome.is_ok(),
                ends,
                "{workgroups} on {threads}: {outcome:?}"
            );
        }
    }
}

#[derive(Default)]
struct Recorder(Mutex<Vec<(&'static str, u64, u32)>>);

impl Observer for Recorder {
    fn before(&self, instruction: &Instruction, wave: &WaveView) {
        self.0
            .lock()
            .unwrap()
            .push((instruction.mnemonic, wave.exec(), wave.vgpr(0).unwrap()[1]));
    }
}

#[test]
fn an_observer_sees_each_instruction_before_it_runs() {
    let (device, recorder) = (
        Device::with("s_mov_b64 exec, 2; s_nop 0; v_add_u32 v0, 6, v0; s_endpgm"),
        Recorder::default(),
    );
    kernel()
        .run_observed(&launch(3, 1), &device, &recorder)
        .unwrap();
    let expected = [
        ("s_mov_b64", 7, 1),
        ("s_nop", 2, 1),
        ("v_add_u32", 2, 1),
        ("s_endpgm", 2, 7),
    ];
    assert_eq!(*recorder.0.lock().unwrap(), expected);
}

#[derive(Default)]
struct Log(Mutex<Vec<String>>);

impl Instrument for Log {
    fn name(&self) -> &'static str {
        "log"
    }

    fn interest(&self, _: &Instruction) -> Interest {
        Interest {
            memory: true,
            ..Interest::default()
        }
    }

    fn counts(&self) -> bool {
        true
    }

    fn probe(&self) -> Box<dyn Probe + '_> {
        Box::new(self)
    }
}

impl Probe for &Log {
    fn memory(&mut self, _: &Site, _: &WaveView, access: &MemoryAccess) {
        let MemoryAccess {
            space,
            access,
            bytes,
            lanes,
            addresses,
            ..
        } = access;
        let last = addresses[lanes.ilog2() as usize];
        self.0
            .lock()
            .unwrap()
            .push(format!("{space} {access} {bytes} {lanes:b} {last:x}"));
    }

    fn executed(&mut self, site: &Site, waves: u64, active_lanes: u64) {
        if site.instruction.mnemonic.starts_with("v_") {
            self.0.lock().unwrap().push(format!(
                "{} {waves} {active_lanes}",
                site.instruction.mnemonic
            ));
        }
    }
}

#[test]
fn probes_see_every_access_and_count_every_instruction() {
    let device = Device::with(
        "v_lshlrev_b32 v1, 2, v0; global_load_dword v2, v1, s[0:1] offset:8; s_load_dwordx2 s[4:5], s[0:1], 16;
         ds_write2_b32 v1, v2, v2 offset1:8; s_mov_b64 exec, 2; scratch_store_byte off, v2, off offset:3;
         s_mov_b32 s6, 3; v_add_u32 v2, 1, v2; s_sub_u32 s6, s6, 1; s_cmp_lg_u32 s6, 0; s_cbranch_scc1 -4; s_endpgm",
    );
    let (kernel, expected) = (
        kernel(),
        [
            "global read 4 111 ffffff90",
            "global read 8 1 ffffff90",
            "LDS write 4 111 8",
            "LDS write 4 111 28",
            "scratch write 1 10 3",
            "v_lshlrev_b32 1 3",
            "v_add_u32 3 3",
        ],
    );
    // The second launch uses the first one's translation.
    for _ in 0..2 {
        let log = Log::default();
        let watch = Watch {
            instruments: &[&log],
            schedule_seed: None,
        };
        kernel.run_watched(&launch(3, 1), &device, watch).unwrap();
        assert_eq!(*log.0.lock().unwrap(), expected);
    }
}

#[test]
fn a_seed_replays_its_schedule_and_seeds_differ() {
    let increment =
        "global_load_dword v1, v2, s[0:1]; v_add_u32 v1, 1, v1; global_store_dword v2, v1, s[0:1];";
    let device = Device::with(&format!(
        "v_mov_b32 v2, 0; {} s_endpgm",
        increment.repeat(8)
    ));
    let count = |schedule_seed| {
        device.word(0).store(0, SeqCst);
        let watch = Watch {
            instruments: &[],
            schedule_seed,
        };
        kernel()
            .run_watched(&launch(64 * 16, 1), &device, watch)
            .unwrap();
        device.data()[0]
    };
    let counts = || (0..8).map(|seed| count(Some(seed))).collect::<Vec<_>>();
    assert_eq!(count(None), 128);
    assert_eq!(counts(), counts());
    assert!(counts().iter().any(|&count| count != counts()[0]));
    assert!(counts().iter().all(|&count| count < 128));
}

#[test]
fn counts_that_end_a_wave_all_arrive() {
    for threads in [1, 2] {
        let device = Device::with(
            "v_and_b32 v1, 7, v0; v_lshlrev_b32 v1, 2, v1; v_mov_b32 v2, 3; global_atomic_add v1, v2, s[0:1]; s_endpgm",
        );
        kernel()
            .run(&launch(64 * 1000 - 4, threads), &device)
            .unwrap();
        let counts: Vec<u32> = (0..)
            .zip(&device.data()[..9])
            .map(|(start, end)| end - start)
            .collect();
        assert_eq!(
            counts,
            [
                24_000, 24_000, 24_000, 24_000, 23_997, 23_997, 23_997, 23_997, 0
            ]
        );
    }
}
