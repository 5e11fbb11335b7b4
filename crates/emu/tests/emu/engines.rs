//! The compiler must leave what the interpreter leaves.

use wavelift_arch::{Target, WaveSize};
use wavelift_emu::{Engine, Fault, Kernel, Launch, Statistics};
use wavelift_isa::KernelDescriptor;

use crate::device::{CODE, Device, assemble, kernel, launch};
use crate::random_program::{LDS_BYTES, SHARED_BYTES, Writer};

const WORKGROUPS: u32 = 24;
const WORKGROUP_ITEMS: u32 = 128;

fn run(
    target: Target,
    code: &[u8],
    engine: Engine,
    items: u32,
) -> (Result<Statistics, Fault>, Vec<u32>) {
    let descriptor = KernelDescriptor {
        lds_bytes: LDS_BYTES,
        vgprs: 24,
        accum_offset: 24,
        wave_size: if target.is_cdna() {
            WaveSize::Wave64
        } else {
            WaveSize::Wave32
        },
        wants_workgroup_id: [true, false, false],
        float_mode: 0x3f0,
        ..kernel().descriptor
    };
    let dwords = SHARED_BYTES / 4 + 8 * WORKGROUPS * WORKGROUP_ITEMS;
    let device = Device::new(
        code,
        (0..dwords).map(|index| index.wrapping_mul(0x9e37_79b9) >> (index / 64 % 32)),
    );
    let launch = Launch {
        workgroup: [WORKGROUP_ITEMS, 1, 1],
        ..launch(items, 1)
    };
    let kernel = Kernel::new(target, descriptor, CODE).with_engine(engine);
    // A new thread starts with registers and LDS that no earlier kernel has used.
    let result =
        std::thread::scope(|scope| scope.spawn(|| kernel.run(&launch, &device)).join().unwrap());
    (result, device.data())
}

/// `WAVELIFT_RANDOM_KERNELS` asks for a longer search.
fn random_kernels_agree(target: Target) {
    let count = std::env::var("WAVELIFT_RANDOM_KERNELS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..count {
        let program = Writer::program(seed, target);
        let code = assemble(target, &program);
        let items = WORKGROUPS * WORKGROUP_ITEMS - seed as u32 % 3 * 21;
        let expected = run(target, &code, Engine::Interpreter, items);
        assert!(expected.0.is_ok(), "seed {seed}: {:?}", expected.0);
        let actual = run(target, &code, Engine::EagerCompiler, items);
        let difference = expected.1.iter().zip(&actual.1).position(|(a, b)| a != b);
        assert_eq!(
            (actual.0, difference),
            (expected.0, None),
            "seed {seed}:\n{program}"
        );
    }
}

#[test]
fn random_kernels_agree_on_wide_waves() {
    random_kernels_agree(Target::Gfx942);
}

#[test]
fn random_kernels_agree_on_narrow_waves() {
    random_kernels_agree(Target::Gfx1100);
}

#[test]
fn compiled_code_faults_where_the_interpreter_does() {
    for access in [
        "global_load_dword v2, v1, s[0:1]",
        "global_store_dword v1, v0, s[0:1]",
        "ds_write_b32 v1, v0",
        "s_lshl_b32 s4, s2, 13; s_load_dword s5, s[0:1], s4",
    ] {
        let code = assemble(
            Target::Gfx942,
            &format!(
                "s_mul_i32 s4, s2, s2; s_mul_i32 s4, s4, s2; v_lshl_add_u32 v1, s4, 2, v0; v_lshlrev_b32 v1, 2, v1; {access}; s_endpgm"
            ),
        );
        let [expected, actual] = [Engine::Interpreter, Engine::EagerCompiler]
            .map(|engine| run(Target::Gfx942, &code, engine, WORKGROUPS * WORKGROUP_ITEMS));
        assert!(
            expected
                .0
                .as_ref()
                .is_err_and(|fault| fault.workgroup[0] > 3),
            "{access}: {:?}",
            expected.0
        );
        assert!(actual == expected, "{access}: {:?}", actual.0);
    }
}
