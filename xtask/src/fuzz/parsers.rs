//! The parsers to fuzz, each with sound inputs to start from.

use std::{fs, path::Path, process::Command};

use anyhow::Result;
use wavelift_arch::{Machine, Product, Target, WaveSize};
use wavelift_codeobj::{CodeObject, find_bundles};
use wavelift_migrate::{Destination, Language, Options};
use wavelift_toolchain::{Toolchain, output_of};

use crate::repository;

pub struct Parser {
    pub name: &'static str,
    pub seeds: Vec<Vec<u8>>,
    pub read: fn(&[u8]) -> Result<()>,
}

const KERNEL: &str = "__attribute__((device)) int value, *address = &value;
extern \"C\" int hipLaunchKernel(...), hipConfigureCall(...);
__attribute__((global)) void kernel(int *to, char add) { *to = *address + add; }";
const CMAKE: &str = "cmake_minimum_required(VERSION 3.18)\nproject(a LANGUAGES CXX CUDA)\nfind_package(CUDAToolkit REQUIRED)
set(CMAKE_CUDA_FLAGS \"${CMAKE_CUDA_FLAGS} -arch=sm_80 -Xcompiler=-Wall\")\nif(CUDA_FOUND)\n cuda_add_library(b b.cu OPTIONS -G) #[[ b ]]\nendif()
add_executable(a a.cu)\nset_target_properties(a PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES \"70;80\")
target_compile_options(a PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--use_fast_math>)\ntarget_link_libraries(a CUDA::cublas)\n";
const VARIABLES: &str = "# GPUs\nexport FIRST=0\nHIP_VISIBLE_DEVICES=\"${FIRST:-1},1\"\nROCR_VISIBLE_DEVICES='0,1' # both\nAMD_LOG_LEVEL=3\n";
const GPU: &str = "simd_count 1216\nsimd_per_cu 4\ngfx_target_version 90402\ndevice_id 29857\nlocation_id 1280\ndrm_render_minor 128\nhive_id 7\nunique_id 9\nnum_xcc 8\n";
const INSTANCE: &str = "DeviceGroupedConvFwdMultipleABD_Xdl_CShuffle_V3<2,NHWGC,GKYXC,EmptyTuple,NHWGK,fp16,fp16,fp32,fp16,\
    EmptyTuple,fp16,PassThrough,PassThrough,PassThrough,Default,MNKPadding,256,128,128,32,8,8,32,32,2,2,Seq(4,64,1),Seq(1,0,2),\
    Seq(1,0,2),2,8,8,0,Seq(4,64,1),Seq(1,0,2),Seq(1,0,2),2,8,8,0,1,1,Seq(1,32,1,8),8,Intrawave,v3,fp16,fp16>";
const LINK: &str = "type 11\nnode_from 1\nnode_to 2\nflags 1\n";

pub fn all() -> Result<Vec<Parser>> {
    let parser = |name, seeds, read| Parser { name, seeds, read };
    let text = |text: &str| vec![text.as_bytes().to_vec()];
    Ok(vec![
        parser(
            "bundle",
            vec![
                compiled("--offload-arch=gfx1100")?,
                compiled("--offload-compress")?,
            ],
            device_code,
        ),
        parser(
            "code-object",
            vec![compiled("--no-gpu-bundle-output")?],
            device_code,
        ),
        parser("source", files("tests/cases", "")?, |source| {
            migrate("a.cu", source)
        }),
        parser("ptx", files("tests/cases", "inline_ptx")?, |source| {
            migrate("a.cu", source)
        }),
        parser(
            "macros",
            files("tests/cases", "launch_in_macro")?,
            |source| migrate("a.cu", source),
        ),
        parser("makefile", files("examples/reduce", "Makefile")?, |file| {
            migrate("Makefile", file)
        }),
        parser("cmake", text(CMAKE), |file| migrate("CMakeLists.txt", file)),
        parser(
            "topology",
            text(&[GPU, LINK, "heap_type 1\nsize_in_bytes 1024\n"].join("\x0c")),
            topology,
        ),
        parser("topology-archive", vec![topology_archive()?], |archive| {
            machine("topology.tar", archive)
        }),
        parser("node", files("examples/nodes", "mi300x")?, |config| {
            machine("node.yaml", config)
        }),
        parser("instance", text(INSTANCE), kernel),
        parser("kernel", files("examples/kernels", "")?, kernel),
        parser("variables", text(VARIABLES), variables),
    ])
}

fn files(folder: &str, holding: &str) -> Result<Vec<Vec<u8>>> {
    let mut paths = fs::read_dir(repository().join(folder))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().contains(holding))
    });
    paths.sort();
    paths.iter().map(|path| Ok(fs::read(path)?)).collect()
}

fn compiled(option: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("a.hip"), KERNEL)?;
    let options = "-nogpuinc -nogpulib -fno-hip-new-launch-api --cuda-device-only --offload-arch=gfx942 -O2 -g a.hip -o a.out";
    output_of(
        Toolchain::get()?
            .clang()
            .args(options.split(' '))
            .arg(option)
            .current_dir(&folder),
    )?;
    Ok(fs::read(folder.path().join("a.out"))?)
}

fn device_code(file: &[u8]) -> Result<()> {
    for bundle in find_bundles(file)? {
        let bundle = bundle?;
        for entry in bundle.entries() {
            let code = CodeObject::parse(bundle.code(entry))?;
            for symbol in code.symbols() {
                wavelift_codeobj::demangle(symbol.name);
                code.source_lines(symbol.address);
            }
            for word in code
                .text()
                .iter()
                .flat_map(|(_, text)| text.windows(16).step_by(4))
            {
                for target in Target::ALL {
                    drop(
                        wavelift_isa::decode(target, WaveSize::Wave64, word)
                            .map(|instruction| instruction.to_string()),
                    );
                }
            }
            code.load(
                1 << 32,
                &mut vec![0; code.loaded_len().min(1 << 24) as usize],
            )?;
            code.metadata()?;
        }
    }
    Ok(())
}

fn migrate(name: &str, contents: &[u8]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("a.cu"), "__global__ void a() {}\n")?;
    fs::write(folder.path().join(name), contents)?;
    for (language, single_tree) in [
        (Language::Hip, false),
        (Language::Hip, true),
        (Language::Sycl, false),
    ] {
        let mut options = Options::default();
        (options.language, options.single_tree) = (language, single_tree);
        wavelift_migrate::migrate_to(&[folder.path().into()], Destination::DryRun, &options)?;
    }
    Ok(())
}

/// Form feeds part the properties of a GPU, its link and its memory. A sound GPU stands beside it.
fn write_topology(folder: &Path, input: &[u8]) -> Result<()> {
    let parts = ["1", "1/io_links/0", "1/mem_banks/0"]
        .into_iter()
        .zip(input.split(|&byte| byte == 0xc));
    for (node, properties) in parts.chain([("2", GPU.replace("1280", "2560").as_bytes())]) {
        fs::create_dir_all(folder.join("nodes").join(node))?;
        fs::write(
            folder.join("nodes").join(node).join("properties"),
            properties,
        )?;
    }
    Ok(())
}

fn topology(input: &[u8]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_topology(folder.path(), input)?;
    wavelift_node::machine_from(folder.path())?;
    Ok(())
}

fn topology_archive() -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    write_topology(folder.path(), GPU.as_bytes())?;
    output_of(
        Command::new("tar")
            .args(["-b1", "-cf", "a.tar", "nodes"])
            .current_dir(&folder),
    )?;
    Ok(fs::read(folder.path().join("a.tar"))?)
}

fn machine(name: &str, contents: &[u8]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join(name), contents)?;
    wavelift_node::machine_from(&folder.path().join(name))?;
    Ok(())
}

fn kernel(text: &[u8]) -> Result<()> {
    let spec = wavelift_builder::Spec::parse("a", &String::from_utf8_lossy(text))?;
    Target::ALL
        .into_iter()
        .for_each(|target| drop(spec.kernel(target)));
    Ok(())
}

fn variables(contents: &[u8]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("job.sh"), contents)?;
    let source = wavelift_env::read_file(&folder.path().join("job.sh"))?;
    wavelift_env::check(&source, &Machine::uniform(Product::of(Target::Gfx942), 2));
    Ok(())
}
