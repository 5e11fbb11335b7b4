//! Reads what the real compiler writes.

use std::{fs, sync::LazyLock};

use wavelift_arch::Target;
use wavelift_codeobj::{Bundle, CodeObject, Error, Frame, SymbolKind, TargetId, find_bundles};
use wavelift_toolchain::{Toolchain, output_of};

const SOURCE: &str = r#"__attribute__((device)) int value = 7;
__attribute__((device)) int *address = &value;
__attribute__((device, always_inline)) inline void store(int *to, char add) {
  *to = *address + add;
}
extern "C" int hipLaunchKernel(...), hipConfigureCall(...);
__attribute__((global)) void kernel(int *to, char add) {
  store(to, add);
}
"#;

fn compile(options: &str, format_version: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.hip"), SOURCE).unwrap();
    let mut clang = Toolchain::get().unwrap().clang();
    clang.args("-nogpuinc -nogpulib -fno-hip-new-launch-api -O2 -g a.hip -o a.out".split(' '));
    clang
        .args(options.split(' '))
        .env("COMPRESSED_BUNDLE_FORMAT_VERSION", format_version);
    output_of(clang.current_dir(&folder)).unwrap();
    fs::read(folder.path().join("a.out")).unwrap()
}

static BARE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    compile(
        "--cuda-device-only --no-gpu-bundle-output --offload-arch=gfx942",
        "3",
    )
});

#[test]
fn each_header_names_the_target_that_the_bundle_does() {
    let generic = Target::ALL
        .into_iter()
        .filter_map(|target| target.facts().generic);
    let mut ids: Vec<_> = Target::ALL
        .map(Target::name)
        .into_iter()
        .chain(generic)
        .collect();
    ids[0] = "gfx90a:sramecc-:xnack+";
    ids.push("gfx908");
    ids.sort();
    ids.dedup();
    let file = compile(
        &format!("--cuda-device-only --offload-arch={}", ids.join(",")),
        "3",
    );
    let bundle = Bundle::parse(&file).unwrap();
    let mut found = Vec::new();
    for entry in bundle.entries() {
        let code = CodeObject::parse(bundle.code(entry)).unwrap();
        assert_eq!(code.target_id().unwrap(), entry.target_id);
        assert_eq!(code.file_len(), bundle.code(entry).len());
        found.push(entry.target_id.to_string());
    }
    found.sort();
    assert_eq!(found, ids);
}

#[test]
fn finds_compressed_bundles_in_a_host_file() {
    for version in ["2", "3"] {
        let file = compile(
            "-c --offload-compress --offload-arch=gfx90a,gfx942",
            version,
        );
        let bundles: Vec<_> = find_bundles(&file).unwrap().map(Result::unwrap).collect();
        let [bundle] = &bundles[..] else {
            panic!("{} bundles", bundles.len())
        };
        let entry = bundle.select(&TargetId::of_device(Target::Gfx942)).unwrap();
        let metadata = CodeObject::parse(bundle.code(entry))
            .unwrap()
            .metadata()
            .unwrap();
        let arguments = metadata.kernels[0]
            .arguments
            .iter()
            .filter(|argument| !argument.is_hidden());
        let layout: Vec<_> = arguments
            .map(|argument| (argument.offset, argument.size))
            .collect();
        assert_eq!(layout, [(0, 8), (8, 1)]);
    }
}

#[test]
fn loading_relocates_pointers() {
    const BASE: u64 = 0x7000_0000_0000;
    let code = CodeObject::parse(&BARE).unwrap();
    let mut memory = vec![0; code.loaded_len() as usize];
    code.load(BASE, &mut memory).unwrap();
    let offset = |name| {
        code.symbols()
            .find(|symbol| symbol.name == name)
            .unwrap()
            .address
    };
    assert_eq!(memory[offset("value") as usize], 7);
    assert_eq!(
        memory[offset("address") as usize..][..8],
        (BASE + offset("value")).to_le_bytes()
    );
}

#[test]
fn lines_run_from_an_inlined_function_out_to_the_kernel() {
    let code = CodeObject::parse(&BARE).unwrap();
    let kernel = code
        .symbols()
        .find(|symbol| symbol.kind == SymbolKind::Function)
        .unwrap();
    let mut stacks = (0..kernel.len)
        .step_by(4)
        .map(|offset| code.source_lines(kernel.address + offset));
    let stack = stacks.find(|stack| stack.len() == 2).unwrap();
    assert!(stack[0].file.ends_with("a.hip"));
    assert_eq!([stack[0].line, stack[1].line], [4, 8]);

    let debug = code.debug_info();
    let mut stacks = (0..kernel.len).map(|offset| debug.frames(kernel.address + offset));
    let mut stack = stacks.find(|stack| stack.len() == 2).unwrap();
    assert_eq!(
        [&stack[0].function, &stack[1].function],
        ["store(int*, char)", "kernel(int*, char)"]
    );
    assert_eq!(Frame::users(&stack).unwrap().line, 4);
    stack[0].file = "/opt/rocm/include/hip/amd_detail/amd_hip_atomic.h".into();
    assert_eq!(Frame::users(&stack).unwrap().line, 8);
}

#[test]
fn every_truncation_is_named() {
    for len in 4..BARE.len() {
        assert!(
            matches!(Bundle::parse(&BARE[..len]), Err(Error::Truncated(_))),
            "{len} bytes"
        );
    }
}

#[test]
fn damage_gives_an_error_or_a_result_and_never_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let use_fully = |bytes: &[u8]| {
        let code = CodeObject::parse(bytes)?;
        code.symbols()
            .take(2)
            .for_each(|symbol| _ = code.source_lines(symbol.address));
        code.load(0, &mut vec![0; code.loaded_len().min(1 << 20) as usize])?;
        code.target_id().and(code.metadata())
    };
    let refused = (0..2000).filter(|_| {
        let mut bytes = BARE.clone();
        for _ in 0..8 {
            bytes[random.usize(..BARE.len())] =
                random.u8(..) | if random.bool() { 0xff } else { 0 };
        }
        use_fully(&bytes).is_err()
    });
    assert!((100..1900).contains(&refused.count()));
}
