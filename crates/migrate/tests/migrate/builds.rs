//! Makefiles and CMake files.

use std::fs;
use std::process::Command;

use wavelift_migrate::{Options, migrate};
use wavelift_toolchain::{Package, Toolchain, cmake, output_of, unpack};

use crate::{Project, check_edits};

#[test]
fn make_runs_hipcc_with_clangs_options() {
    let makefile = "# nvcc -arch=sm_70 stays in comments
CUDA_HOME ?= /usr/local/cuda-12.1
NVCC := $(CUDA_HOME)/bin/nvcc -ccbin g++
FLAGS=-O2 -Xcompiler -Wall,-fPIC -Xcompiler=\"-pthread -g\" \\
  -Xptxas -v --expt-relaxed-constexpr $(addprefix -Xcompiler ,-Wextra) -fmad=false
$(foreach sm,70 80,$(eval FLAGS += -gencode arch=compute_$(sm),code=sm_$(sm)))
all:
\t$(NVCC) $(FLAGS) -G a.cu -L$(CUDA_HOME)/lib64 -lcudart -lcublas
\tgzip -dc data.gz; ls -G
";
    let project = Project::new(&[("Makefile", makefile), ("a.cu", "")]);
    assert!(project.migrate().findings.is_empty());
    assert!(
        project
            .migrated("Makefile")
            .starts_with("# nvcc -arch=sm_70 stays")
    );
    let commands = output_of(
        Command::new("make")
            .args(["-ns", "HIP_ARCHS=gfx942"])
            .current_dir(project.output()),
    )
    .unwrap();
    assert_eq!(
        commands.split_whitespace().collect::<Vec<_>>().join(" "),
        "hipcc -O2 -Wall -fPIC -pthread -g -Wextra -ffp-contract=off --offload-arch=gfx942 --offload-arch=gfx942 \
         -g a.cu -L/opt/rocm/lib -lamdhip64 -lhipblas gzip -dc data.gz; ls -G"
    );
}

#[test]
fn separate_compilation_reaches_the_link_and_probes_are_reported() {
    let report = check_edits(&[
        ("a.h", ""),
        (
            "Makefile",
            "CC = «nvcc|hipcc -fgpu-rdc»\r\nGPU := $(shell nvidia-smi -L)\r\na.o:\r\n\t$(CC) «-dc|-fgpu-rdc -c» a.cu\r\n",
        ),
        ("mac/Makefile", "CFLAGS = -arch x86_64 -x c -G\n"),
    ]);
    assert_eq!(
        report
            .findings
            .iter()
            .map(|finding| (finding.code.as_str(), finding.line))
            .collect::<Vec<_>>(),
        [("build-step", Some(2))]
    );
}

#[test]
fn what_a_makefile_uses_from_a_sibling_folder_comes_along() {
    let project = Project::new(&[
        (
            "app/Makefile",
            "all:\n\tnvcc -I../common a.cu ../common/util.cu\n",
        ),
        ("app/a.cu", "#include \"util.h\"\n"),
        ("common/util.h", "cudaError_t f();"),
        ("common/util.cu", ""),
        ("common/unused.cu", ""),
    ]);
    let report = migrate(
        &[project.input().join("app")],
        &project.output(),
        &Options::default(),
    )
    .unwrap();
    assert_eq!(report.include_dirs, [project.output().join("common")]);
    assert_eq!(project.migrated("common/util.h"), "hipError_t f();");
    assert!(
        project.output().join("common/util.cu").exists()
            && !project.output().join("common/unused.cu").exists()
    );
}

#[test]
fn sibling_files_named_through_variables_and_patterns_come_along() {
    let makefile = "UP := ..\nSHARED = $(UP)/shared\n%.o: ${SHARED}/%.cpp\n\tnvcc -c $<\nrun:\n\t./a $(UP)/data/in.ppm\n";
    let files = [
        "app/a.cu",
        "shared/util.cpp",
        "data/in.ppm",
        "shared/notes.txt",
        "data/other.ppm",
    ];
    let project = Project::new(
        &[
            &files.map(|name| (name, ""))[..],
            &[("app/Makefile", makefile)],
        ]
        .concat(),
    );
    migrate(
        &[project.input().join("app")],
        &project.output(),
        &Options::default(),
    )
    .unwrap();
    assert_eq!(
        files.map(|name| project.output().join(name).exists()),
        [true, true, true, false, false]
    );
}

#[test]
fn c_files_get_a_c_standard_unless_built_as_cuda() {
    check_edits(&[
        ("a.h", ""),
        ("lib/makefile", "CFLAGS = -std=c++17 «--x cu|-x hip»\n"),
        (
            "Makefile",
            "CC = «nvcc|hipcc»\nFLAGS = -std=c++17\n%.o: %.c a.h\n\t$(CC) $(FLAGS) -c $<«| -std=gnu17»\n\
             %.o: %.cu\n\t$(CC) $(FLAGS) -c $<\nb.o:\n\t$(CC) $(FLAGS) b.c \\\n -c«| -std=gnu17»\n\tgcc -c b.c\n",
        ),
    ]);
}

#[test]
fn cmake_changes_language_and_options_only() {
    check_edits(&[
        ("a.h", ""),
        (
            "CMakeLists.txt",
            r#"project(CUDA LANGUAGES CXX «CUDA|HIP») # CUDA«|
include("${CMAKE_CURRENT_LIST_DIR}/wavelift/hip.cmake")»
option(USE_CUDA "Use CUDA" ON)
set(CMAKE_CUDA_ARCHITECTURES 70)
set(«CMAKE_CUDA_FLAGS|CMAKE_HIP_FLAGS» "${«CMAKE_CUDA_FLAGS|CMAKE_HIP_FLAGS»}« -arch=sm_70|» «-lineinfo|-gline-tables-only»")
target_compile_options(a PRIVATE $<$<«COMPILE_LANGUAGE:CUDA|COMPILE_LANGUAGE:HIP»>:«-Xcompiler=-Wall,-g|-Wall;-g»>)
target_compile_features(a PRIVATE «cuda_std_17|hip_std_17»)
add_custom_command(OUTPUT k COMMAND «${CMAKE_CUDA_COMPILER}|${WAVELIFT_HIP_COMMAND}» «-fatbin|--cuda-device-only» k.cu)
message(STATUS "CMAKE_CUDA_FLAGS -lineinfo")
"#,
        ),
        (
            "lib/CMakeLists.txt",
            "«FIND_PACKAGE(CUDAToolkit 11 REQUIRED)|include(\"${CMAKE_CURRENT_LIST_DIR}/../wavelift/hip.cmake\")»\n",
        ),
    ]);
}

/// The CUDA language with separable compilation at the top, and FindCUDA in a subdirectory.
#[test]
fn cmake_builds_a_migrated_project_for_an_amd_gpu() {
    let project = Project::new(&[
        (
            "CMakeLists.txt",
            "cmake_minimum_required(VERSION 3.18)
             project(demo LANGUAGES CXX CUDA)
             find_package(CUDAToolkit 11.0 REQUIRED)
             set(CMAKE_CUDA_FLAGS \"${CMAKE_CUDA_FLAGS} --expt-relaxed-constexpr -Xcompiler=-DONE,-DTWO\")
             add_executable(demo main.cpp kernel.cu helper.cu)
             set_target_properties(demo PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES 80)
             target_link_libraries(demo PRIVATE CUDA::cudart old)
             add_subdirectory(old)",
        ),
        ("main.cpp", "#include <cuda_runtime.h>\nvoid run(), old();\nint main() { run(); old(); return cudaDeviceSynchronize(); }"),
        ("kernel.cu", "__device__ int help();\n__global__ void k(int *p) { *p = help() + ONE + TWO; }\nvoid run() { k<<<1, 1>>>(0); }"),
        ("helper.cu", "__device__ int help() { return warpSize; }"),
        (
            "old/CMakeLists.txt",
            "find_package(CUDA REQUIRED)
             list(APPEND CUDA_NVCC_FLAGS -gencode arch=compute_70,code=sm_70 -DTHREE)
             cuda_add_library(old STATIC old.cu)
             target_link_libraries(old ${CUDA_LIBRARIES})",
        ),
        ("old/old.cu", "__global__ void o(int *p) { *p = THREE; }\nvoid old() { o<<<1, 1>>>(0); }"),
    ]);
    assert!(project.migrate().findings.is_empty());

    let rocm = unpack(&["libamdhip64-dev", "libamdhip64-7"].map(Package::new))
        .unwrap()
        .join("usr");
    let clang = Toolchain::get().unwrap().clang();
    let flags = clang
        .get_args()
        .map(|flag| flag.to_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ");
    let library_dir = rocm.join(format!("lib/{}-linux-gnu", std::env::consts::ARCH));

    let build = project.0.path().join("build");
    let mut configure = Command::new(cmake().unwrap().join("cmake"));
    configure
        .arg("-S")
        .arg(project.output())
        .arg("-B")
        .arg(&build);
    configure.args([
        format!("-DCMAKE_HIP_COMPILER={}", clang.get_program().display()),
        format!("-DCMAKE_HIP_COMPILER_ROCM_ROOT={}", rocm.display()),
        format!("-DCMAKE_HIP_FLAGS={flags} -L{}", library_dir.display()),
    ]);
    // The real runtime is only linked against, so what it needs in turn is not installed.
    configure.args([
        "-DCMAKE_HIP_ARCHITECTURES=gfx942",
        "-DCMAKE_HIP_PLATFORM=amd",
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined",
    ]);
    output_of(&mut configure).unwrap_or_else(|error| panic!("{error}"));
    output_of(Command::new("make").current_dir(&build)).unwrap_or_else(|error| panic!("{error}"));
    let program = fs::read(build.join("demo")).unwrap();
    assert!(String::from_utf8_lossy(&program).contains("amdgcn-amd-amdhsa--gfx942"));
}

#[test]
fn thrust_raises_the_standard_to_what_rocthrust_needs() {
    check_edits(&[
        ("a.h", "#include <thrust/sort.h>\n"),
        (
            "Makefile",
            "A = «nvcc|hipcc» -std=c++«11|17» «--std c++14|-std=c++17» -std=c++20 # -std=c++11\n",
        ),
        (
            "CMakeLists.txt",
            "set(«CMAKE_CUDA_STANDARD|CMAKE_HIP_STANDARD» «14|17»)\n",
        ),
    ]);
}
