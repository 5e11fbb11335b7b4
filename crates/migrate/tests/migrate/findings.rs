//! What cannot be migrated is marked and reported, at its line in the input.

use wavelift_migrate::{CODES, explain};

use crate::{Project, check_edits};

/// A line that ends in `// severity code` must have that finding, and no other line any.
#[track_caller]
fn check(source: &str) {
    let report = Project::new(&[("a.cu", source)]).migrate();
    let found = report.findings.iter().map(|finding| {
        assert!(finding.file.as_ref().unwrap().ends_with("in/a.cu"));
        assert!(CODES.iter().any(|code| code.name == finding.code));
        (
            finding.line.unwrap(),
            format!("{} {}", finding.severity, finding.code),
        )
    });
    let expected = (1..)
        .zip(source.lines())
        .filter_map(|(number, line)| Some((number, line.split_once("// ")?.1.to_owned())));
    assert_eq!(found.collect::<Vec<_>>(), expected.collect::<Vec<_>>());
}

#[test]
fn unsupported_code_is_marked_in_place() {
    let report = check_edits(&[(
        "a.cpp",
        "#include «|/* wavelift: npp.h has no counterpart in ROCm */ »<npp.h>\n\
         int a = 1 /«| /* wavelift: __prof_trigger has no counterpart in HIP */ »__prof_trigger(x, y);",
    )]);
    assert!(report.has_errors());
}

#[test]
fn severity_follows_whether_the_code_is_built() {
    check(
        "#ifndef GUARD
         #define GUARD
         #include <cuda/pipeline> // error unsupported-header
         texture<float> several[2]; // error unsupported-api
         auto a = cudaGetExportTable; // error unsupported-api
         #if CUDART_VERSION < 11000 && defined(ANYTHING)
         auto b = cudaGetExportTable;
         #elif defined(NOWHERE_DEFINED)
         auto c = cudaGetExportTable; // warning unsupported-api
         #else
         auto d = cudaGetExportTable; // error unsupported-api
         #endif
         #endif",
    );
}

#[test]
fn code_that_vanishes_is_reported() {
    check(
        "#if defined(__CUDA_ARCH__) && (__CUDA_ARCH__ >= 900) // warning guarded-out
         work();
         #endif
         #if __CUDA_ARCH__ >= 900
         fast();
         #else
         slow();
         #endif
         #if __CUDA_ARCH__ >= 700
         work();
         #endif",
    );
}

#[test]
fn locks_and_waits_are_flagged_but_lock_free_loops_are_not() {
    check(
        "__device__ void f(int *lock, volatile int *flag) {
           while (atomicCAS(lock, 0, 1) != 0) { n++; } // warning spin-wait
           while (*flag == 0); // warning spin-wait
           do { n++; } while (atomicExch(lock, 1)); // warning spin-wait
           do { seen = old; old = atomicCAS(lock, seen, seen + 1); } while (seen != old);
           while (atomicCAS(lock, old, old * 2) != old) old = *lock;
           while (busy) { if (lane == 1) busy = (atomicOr(lock, 8) & 8); busy = all(busy); } // warning spin-wait
           do { old = atomicCAS(lock, 0, 1); } while (old != 0); // warning spin-wait
           while (old) { old = atomicCAS(lock, 0, 1); if (!old) n++, atomicExch(lock, 0); }
           while (text[n++]);
           child<<<1, 1>>>(); // error device-launch
         }
         void host() { while (!done); kernel<<<1, 1>>>(); }",
    );
}

#[test]
fn a_brace_that_each_branch_opens_does_not_make_host_code_device_code() {
    check(
        "namespace app {
         __global__ void k() {
         #if A
           if (a) {
         #else
           if (b) {
         #endif
           }
           child<<<1, 1>>>(); // error device-launch
         }
         void host() { k<<<1, 1>>>(); }
         }",
    );
}

#[test]
fn ptx_is_translated_whole_or_not_at_all() {
    check(
        r#"__device__ void f() {
           asm("add.u32 %0, %0, 1; wgmma.fence.sync.aligned;" : "+r"(a)); // error unsupported-ptx
           asm("addc.u32 %0, %0, 1;" : "+r"(a)); // error unsupported-ptx
           asm("cvt.rz.f16.f32 %0, %0;" : "+f"(x)); // error unsupported-ptx
           asm("bar.sync 1, 64;"); // error unsupported-ptx
           asm("mov.u64 %0, %%gridid;" : "=l"(t)); // error unsupported-ptx
           asm("ld.global.u32 " OPERANDS : "=r"(a)); // error unsupported-ptx
         }"#,
    );
}

#[test]
fn meanings_that_may_change_are_reported() {
    check(
        "float2 operator+(float2 z, float s) { return make_float2(z.x + s, z.y); } // warning vector-operator
         float2 operator-(float2 v, float s) { return make_float2(v.x - s, v.y - s); }
         template <class T> T operator*(const T &a, T b); // warning vector-operator
         template <class T> Box<T> operator*(Box<T> a, T b);
         auto load = cuModuleLoad; // warning changed-meaning
         auto least = atomicMin_system(p, 1); // warning changed-meaning
         void f() { cub::LoadDirectWarpStriped(i, p, items); } // warning changed-meaning
         #define API(name) cuda##name // warning pasted-name
         #ifdef __HIPCC__
         #define WARP_SIZE 64 // warning existing-hip
         #endif",
    );
}

#[test]
fn names_and_headers_are_explained() {
    let text = |name| explain(name).unwrap().to_string();
    assert_eq!(
        text("cudaMalloc"),
        "cudaMalloc (runtime) becomes hipMalloc."
    );
    assert_eq!(
        text("cuStreamCreate"),
        "cuStreamCreate (driver) becomes hipStreamCreateWithFlags."
    );
    assert!(text("cuCtxEnablePeerAccess").contains("hipCtxEnablePeerAccess does nothing"));
    assert!(text("cutensorContract").ends_with("becomes hiptensorContract."));
    assert!(text("npp.h").contains("has no counterpart"));
    assert_eq!(explain("cudaMallocZeroed"), None);
}

#[test]
fn atomics_that_pcie_lacks_are_reported_once_where_host_memory_is_mapped() {
    check(
        "__global__ void k(int *p) {
           atomicAdd(p, 1);
           atomicMin(p, 1); // warning changed-meaning
           atomicOr(p, 1);
         }
         int flags = cudaHostAllocMapped;",
    );
}

#[test]
fn statuses_that_hip_does_not_tell_apart_are_reported() {
    check(
        "void check(cudaError_t status, int line);
         void check(CUresult status, int line); // warning changed-meaning
         void other(CUresult status);
         void check(CUresult status, const char *file);
         namespace driver { void check(CUresult status, int line); }
         bool asserted = cudaDeviceSynchronize() == cudaErrorAssert; // warning changed-meaning
         int size = sizeof(cudaError_t) + sizeof(CUresult), code = cudaErrorAssert;",
    );
}
