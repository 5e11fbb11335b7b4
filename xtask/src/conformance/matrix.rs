//! Builds and runs the programs of `tests/matrix`.

use std::process::Command;

use anyhow::{Result, ensure};
use wavelift_arch::Target::{self, *};
use wavelift_toolchain::{Toolchain, output_of};

use super::emulated;

const PROGRAMS: [(&str, &[Target]); 3] = [
    ("products", &[Gfx90a, Gfx942, Gfx950, Gfx1100, Gfx1201]),
    ("transposes", &[Gfx950, Gfx1201]),
    ("conversions", &[Gfx950]),
];

const WAVES: [(&str, &[&str]); 2] = [
    ("wave64", &["-mwavefrontsize64", "-DRDNA_LANES=64"]),
    ("wave32", &[]),
];

pub fn run(matching: &str) -> Result<()> {
    let runtime = emulated::runtime()?;
    let toolchain = Toolchain::get()?.with_runtime(&runtime);
    let folder = tempfile::tempdir()?;
    let executable = folder.path().join("program");
    let mut passed = 0;
    for (program, targets) in PROGRAMS {
        let source = format!(
            "{}/tests/matrix/{program}.hip",
            crate::repository().display()
        );
        for &target in targets {
            for (wave, flags) in &WAVES[..if target.is_cdna() { 1 } else { 2 }] {
                let name = format!("{target:8} {wave} {program}");
                if !name.contains(matching) {
                    continue;
                }
                let architecture = format!("--offload-arch={target}");
                let mut compile = toolchain.hipcc([&source, &architecture, "-std=c++20", "-O1"]);
                output_of(compile.args(*flags).arg("-o").arg(&executable))?;
                print!("{name}: ");
                let output = emulated::run(&mut Command::new(&executable), target, &runtime)?;
                println!("{}", output.lines().last().unwrap_or("right"));
                passed += 1;
            }
        }
    }
    ensure!(passed > 0, "no build matches `{matching}`");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_matrix_opcode_has_a_case() {
        let cases = include_str!("../../../tests/matrix/instructions.h");
        for opcode in Target::ALL.into_iter().flat_map(wavelift_isa::opcodes) {
            let name = opcode.mnemonic();
            let is_product = ["mfma", "wmma"].iter().any(|family| name.contains(family));
            if is_product && name != "v_mfma_ld_scale_b32" {
                assert!(cases.contains(&format!("\"{name}\"")), "{name}");
            }
        }
    }
}
