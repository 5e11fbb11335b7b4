//! Damaged input gives an error or a report, never a panic.

use wavelift_analyze::{Options, inspect};
use wavelift_arch::Target;

use crate::support::{assemble, inspected};

const KERNEL: &str = "v_lshlrev_b32 v1, 7, v0; 1:; v_cmp_gt_u32 vcc, 16, v0; ds_write2_b32 v1, v0, v0 offset1:9;
    s_add_i32 s2, s2, 1; ds_bpermute_b32 v2, v1, v0; s_waitcnt lgkmcnt(0); v_mov_b32_dpp v3, v2 row_shr:1;
    s_cbranch_scc1 1b; s_getpc_b64 s[0:1]; s_add_u32 s0, s0, 0x100; s_setpc_b64 s[0:1]";

fn archive(member: &[u8]) -> Vec<u8> {
    let header = |name: &str, len: usize| format!("{name:48}{len:<10}`\n");
    let start = format!(
        "!<arch>\n{}odd\n{}",
        header("/", 3),
        header("kernel.co/", member.len())
    );
    [start.as_bytes(), member].concat()
}

#[test]
fn a_static_library_has_the_kernels_of_its_members() {
    let code = assemble(Target::Gfx942, &[KERNEL]);
    assert_eq!(inspected(&archive(&code)), inspected(&code));
}

#[test]
fn mutated_files_do_not_panic() {
    let (mut random, mut options) = (fastrand::Rng::with_seed(8), Options::default());
    options.disassemble = true;
    let (mut read, mut refused) = (0, 0);
    for target in [Target::Gfx942, Target::Gfx1030] {
        let kernel = KERNEL.replace("vcc,", if target.is_cdna() { "vcc," } else { "vcc_lo," });
        let intact = archive(&assemble(target, &[&kernel, &kernel]));
        let telling: Vec<_> = (0..intact.len()).filter(|&at| intact[at] != 0).collect();
        for _ in 0..400 {
            let mut bytes = intact.clone();
            for _ in 0..random.usize(1..6) {
                let at = telling[random.usize(..telling.len())] + random.usize(..2);
                bytes[at % intact.len()] = random.u8(..);
            }
            match inspect("damaged", &bytes, &options) {
                Ok(_) => read += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(
        read > 100 && refused > 100,
        "{read} read, {refused} refused"
    );
}

#[test]
fn random_instructions_do_not_panic() {
    let mut random = fastrand::Rng::with_seed(8);
    for target in Target::ALL {
        let opcodes = wavelift_isa::opcodes(target);
        let mut body = |_| {
            let mut words = String::new();
            for _ in 0..150 {
                let mut code = opcodes[random.usize(..opcodes.len())].sample_code();
                code[random.usize(..8)] ^= random.u8(..);
                if let Ok(one) = wavelift_isa::decode(target, target.facts().wave_size, &code) {
                    code.iter()
                        .take(one.size.into())
                        .for_each(|byte| words += &format!(".byte {byte};"));
                }
            }
            words + ".long 0xd86c0000, 0"
        };
        let bodies: Vec<_> = (0..20).map(&mut body).collect();
        let bodies: Vec<_> = bodies.iter().map(String::as_str).collect();
        assert_eq!(inspected(&assemble(target, &bodies)).kernels.len(), 20);
    }
}
