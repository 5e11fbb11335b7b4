use std::{fmt::Write, fs, process::Command};

use wavelift_analyze::{Advice, Inspection, Options, inspect};
use wavelift_arch::Target;
use wavelift_toolchain::{Toolchain, output_of};

pub fn tool(name: &str) -> Command {
    Command::new(Toolchain::get().unwrap().tool(name).unwrap())
}

/// Links the object that `make` writes from `text`, and gives the code object.
pub fn build(text: &str, mut make: Command) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), text).unwrap();
    output_of(
        make.args(["-filetype=obj", "in", "-o", "in.o"])
            .current_dir(&folder),
    )
    .unwrap();
    output_of(
        tool("ld.lld")
            .args(["-shared", "in.o", "-o", "out"])
            .current_dir(&folder),
    )
    .unwrap();
    fs::read(folder.path().join("out")).unwrap()
}

/// One kernel for each body, named `k0`, `k1` and so on. Semicolons separate instructions. A body
/// that begins with `threads N;` is built for that many, and the others for 256.
pub fn assemble(target: Target, bodies: &[&str]) -> Vec<u8> {
    let (mut text, mut metadata) = (String::new(), String::new());
    let lanes = target.facts().wave_size.lanes();
    let own = match target.is_cdna() {
        true => ".amdhsa_accum_offset 32",
        false => ".amdhsa_wavefront_size32 1",
    };
    for (number, body) in bodies.iter().enumerate() {
        let sized = body
            .strip_prefix("threads ")
            .and_then(|rest| rest.split_once(';'));
        let (threads, body) = sized.unwrap_or(("256", body));
        let (name, body) = (format!("k{number}"), body.replace(';', "\n"));
        writeln!(
            text,
            ".text\n.globl {name}\n.p2align 8\n.type {name},@function\n{name}:\n{body}\ns_endpgm\n\
             .size {name}, .-{name}\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n{own}\n\
             .amdhsa_next_free_vgpr 32\n.amdhsa_next_free_sgpr 16\n\
             .amdhsa_group_segment_fixed_size 8192\n.end_amdhsa_kernel"
        )
        .unwrap();
        writeln!(
            metadata,
            "- {{.name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 0, \
             .kernarg_segment_align: 8, .group_segment_fixed_size: 8192, \
             .private_segment_fixed_size: 0, .wavefront_size: {lanes}, .sgpr_count: 16, \
             .vgpr_count: 32, .max_flat_workgroup_size: {threads}}}"
        )
        .unwrap();
    }
    let text = format!(
        "{text}.amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.kernels:\n{metadata}...\n\
         .end_amdgpu_metadata\n"
    );
    let mut assembler = tool("llvm-mc");
    assembler.args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={target}")]);
    build(&text, assembler)
}

pub fn inspected(bytes: &[u8]) -> Inspection {
    inspect("test", bytes, &Options::default()).unwrap()
}

/// The findings of one kind about the kernel `name`.
pub fn findings<'a>(
    all: &'a Inspection,
    name: &str,
    target: Target,
    code: &str,
) -> Vec<&'a Advice> {
    let is_named = |kernel: &str| wavelift_analyze::short_name(kernel) == name;
    let mut kernels = all.kernels.iter();
    assert!(
        kernels.any(|one| is_named(&one.name) && one.target == target),
        "no kernel {name}"
    );
    (all.findings.iter())
        .filter(|one| is_named(&one.kernel) && one.target == target && one.finding.code == code)
        .collect()
}

/// Asserts that `code` is raised about `fires` with `phrase`, and not about `quiet`.
#[track_caller]
pub fn assert_pair(
    all: &Inspection,
    target: Target,
    code: &str,
    [fires, quiet]: [&str; 2],
    phrase: &str,
) {
    let texts = |name| -> Vec<_> {
        let found = findings(all, name, target, code).into_iter();
        found.map(|one| one.finding.to_string()).collect()
    };
    let raised = texts(fires);
    assert!(
        raised.iter().any(|text| text.contains(phrase)),
        "{code} on {target}: no {phrase:?} in {raised:#?}"
    );
    assert_eq!(texts(quiet), [""; 0], "{code} on {target}");
}
