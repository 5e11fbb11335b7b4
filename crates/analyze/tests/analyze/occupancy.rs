//! Occupancy against what `llc` prints.

use std::{fmt::Write, fs};

use wavelift_arch::{Target, WaveSize};
use wavelift_toolchain::output_of;

use crate::support::{build, inspected, tool};

const KERNELS: usize = 60;

/// Kernels with random needs of registers, LDS and threads.
fn module(target: Target, random: &mut fastrand::Rng) -> String {
    let (mut text, lds_step) = (String::new(), target.facts().lds_granule_bytes);
    for number in 0..KERNELS {
        let threads = random
            .choice([64, 96, 128, 192, 256, 320, 512, 768, 1024])
            .unwrap();
        let most_vgprs = if threads <= 512 {
            random.choice([64, 256]).unwrap()
        } else {
            128
        };
        let mut clobbers = format!(
            "~{{v{}}},~{{s{}}}",
            random.u32(..most_vgprs),
            random.u32(..100)
        );
        if target.is_cdna() && threads <= 256 && random.bool() {
            write!(clobbers, ",~{{a{}}}", random.u32(..256)).unwrap();
        }
        let most_lds = target.facts().max_lds_bytes >> random.u32(..5);
        let lds = random.u32(..=most_lds / lds_step) * lds_step;
        writeln!(
            text,
            "@lds{number} = addrspace(3) global [{lds} x i8] poison, align 4\n\
             define amdgpu_kernel void @k{number:02}() \"amdgpu-flat-work-group-size\"=\"1,{threads}\" {{\n\
             call void asm sideeffect \"\", \"s,{clobbers}\"(ptr addrspace(3) @lds{number})\n\
             ret void\n}}"
        )
        .unwrap();
    }
    text
}

/// Wavelift's figure and LLVM's for each kernel.
fn both(target: Target, wave: WaveSize, module: &str) -> Vec<(u32, u32)> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.ll"), module).unwrap();
    let flags = [
        format!("-mcpu={target}"),
        format!("-mattr=+wavefrontsize{}", wave.lanes()),
    ];
    let mut llc = tool("llc");
    llc.args(["-mtriple=amdgcn-amd-amdhsa", "in.ll", "-o", "-"])
        .args(&flags);
    let assembly = output_of(llc.current_dir(&folder)).unwrap();
    let printed = assembly
        .lines()
        .filter_map(|line| line.strip_prefix("; Occupancy: ")?.parse().ok());

    let mut assembler = tool("llvm-mc");
    assembler.arg("-triple=amdgcn-amd-amdhsa").args(&flags);
    let kernels = inspected(&build(&assembly, assembler)).kernels;
    let pairs: Vec<_> = kernels
        .iter()
        .map(|one| one.occupancy.waves_per_simd)
        .zip(printed)
        .collect();
    assert_eq!(pairs.len(), module.matches("define").count());
    pairs
}

#[test]
fn occupancy_is_llcs_when_lds_is_in_whole_blocks() {
    let mut random = fastrand::Rng::with_seed(8);
    for target in Target::ALL {
        for wave in [WaveSize::Wave64, WaveSize::Wave32]
            .into_iter()
            .take(2 - usize::from(target.is_cdna()))
        {
            let module = module(target, &mut random);
            for (number, (ours, llvms)) in both(target, wave, &module).into_iter().enumerate() {
                let source: Vec<_> = module.lines().skip(5 * number).take(3).collect();
                assert_eq!(ours, llvms, "{target} {wave:?}: {source:#?}");
            }
        }
    }
}

#[test]
fn llc_overestimates_by_not_rounding_lds() {
    // Five workgroups of 13100 bytes would fit 64 KiB, but each takes 13312.
    let tight = "@lds = addrspace(3) global [13100 x i8] poison, align 4\n\
                 define amdgpu_kernel void @k() \"amdgpu-flat-work-group-size\"=\"1,256\" {\n\
                 call void asm sideeffect \"\", \"s\"(ptr addrspace(3) @lds)\nret void\n}\n";
    assert_eq!(both(Target::Gfx942, WaveSize::Wave64, tight), [(4, 5)]);
}
