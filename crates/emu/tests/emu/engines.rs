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

/// Gives `None` if the program faults.
fn engines_agree(target: Target, lines: &[&str], items: u32) -> Option<bool> {
    let code = assemble(target, &lines.join("\n"));
    let expected = run(target, &code, Engine::Interpreter, items);
    expected
        .0
        .is_ok()
        .then(|| run(target, &code, Engine::EagerCompiler, items) == expected)
}

fn random_kernels_agree(target: Target) {
    for seed in 0..crate::random_kernels() {
        let program = Writer::program(seed, target);
        let mut lines: Vec<&str> = program.lines().collect();
        let items = WORKGROUPS * WORKGROUP_ITEMS - seed as u32 % 3 * 21;
        if engines_agree(target, &lines, items).expect("the program is valid") {
            continue;
        }
        let body = lines
            .iter()
            .position(|line| line.contains("v[16:17]"))
            .unwrap()
            + 1;
        for index in (body..lines.len() - 1).rev() {
            let line = lines.remove(index);
            if line.contains("label")
                || line.contains("exec")
                || engines_agree(target, &lines, items) != Some(false)
            {
                lines.insert(index, line);
            }
        }
        panic!("seed {seed}, shortened:\n{}", lines.join("\n"));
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
