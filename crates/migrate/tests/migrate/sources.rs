//! What changes in a source, and what must not.

use crate::{Project, check_edits};

#[track_caller]
fn check(marked: &str) {
    check_edits(&[("a.cpp", marked)]);
}

#[test]
fn strings_and_comments_stay() {
    check(
        r##"// cudaFree(p) \
           cudaFree(still_a_comment)
        /* cudaFree */ auto a = "\"cudaFree", b = u8R"x(")" cudaFree)x"; char c = '"'; int n = 1'000;
        #if 0
        don't «cudaFree|hipFree»
        #endif
        auto e = «cudaFree|hipFree»(p), f = my_cudaFree, g = cudaFree2;
        "##,
    );
}

#[test]
fn every_branch_and_macro_body_is_migrated() {
    check(
        "#ifdef A\n«cudaEvent_t|hipEvent_t» e;\n#elif B\nif (x) {\n#else\n«cudaStream_t|hipStream_t» s;\n#endif\n\
         #define FREE(p) \\\n  «cudaFree|hipFree»(p)\n\
         #define CALL(cudaFree) cudaFree(1)\n\
         #define OWN { int cudaMalloc = 1; use(cudaMalloc); }\n\
         #define API(name) «cuda|hip»##name\n\
         #define GEMM(t) «cublas|hipblas» ## t ## gemm\n",
    );
}

#[test]
fn the_users_own_names_stay_within_their_scope() {
    check(
        "«|#include \"wavelift/prelude.h\"\n»\
         int a(int warpSize) { return warpSize; }
         int b() { int n = «warpSize|wavelift_warp_size»; { const int x = 1, warpSize = 2; n += warpSize; } return «warpSize|wavelift_warp_size»; }
         int c(Info *p) { return p->warpSize + (*p).warpSize + p->get()->warpSize + Info::warpSize; }
         void d() { for (int cudaFree = 0; cudaFree < 2; cudaFree++) {} «cudaFree|hipFree»(0); }
         void vexing() { int n(lanes * «warpSize|wavelift_warp_size»); }
         #define SHUFFLE(way) «__shfl_|wavelift_shfl_»##way
         enum class Kind { cudaSuccess };
         bool e() { return Kind::cudaSuccess == f(«cudaError|hipError_t»::«cudaSuccess|hipSuccess»); }
         auto g() -> «cudaError_t|hipError_t» { TRACE «cudaFree|hipFree»(p); return ::«cudaFree|hipFree»(p); }",
    );
}

#[test]
fn members_are_known_across_files() {
    check_edits(&[
        (
            "pool.h",
            "struct Pool { void cudaFree(void *); void clear(); };\nnamespace app { int cuInit(int); }\n",
        ),
        (
            "pool.cpp",
            "void Pool::cudaFree(void *p) { ::«cudaFree|hipFree»(p); }
             void Pool::clear() { cudaFree(0); }
             struct Arena : Pool { ~Arena() { cudaFree(0); } };
             void other() { «cudaFree|hipFree»(0); «cuInit|hipInit»(0); }
             namespace app { int start() { return cuInit(1); } }
             int last() { using namespace app; return cuInit(2); }",
        ),
    ]);
}

#[test]
fn a_global_is_renamed_only_with_a_library_in_use() {
    check(
        "int curand(int seed) { return seed; }\n#define CUDART_PI_F 3.14f\nint x = curand(CUDART_PI_F);",
    );
    check(
        "#include «<curand_kernel.h>|<hiprand/hiprand_kernel.h>»\n\
         int «curand|hiprand»(Mine *m) { return «curand|hiprand»(&m->state); }",
    );
}

#[test]
fn includes_match_whole_paths_and_not_the_projects_own_files() {
    check_edits(&[
        (
            "src/a.cpp",
            "#include «<cuda_runtime.h>|\"../wavelift/runtime.h\"»\n#include \"my-cuda.h\"\n#include <sub/cuda.h>\n\
             #include \"cuda.h\"\n#  include «\"cufft.h\"|<hipfft/hipfft.h>» // cufft.h\n\
             #include «<thrust/system/cuda/vector.h>|<thrust/system/hip/vector.h>»\n\
             auto policy = thrust::«cuda|hip»::par;",
        ),
        ("src/cuda.h", "int own;"),
    ]);
}

#[test]
fn nvccs_implicit_include_is_added_where_it_is_needed() {
    check_edits(&[
        (
            "a.cu",
            "// Licence\n«|#include \"wavelift/prelude.h\"\n»#include \"b.h\"\n#include «<cuda.h>|\"wavelift/driver.h\"»\n",
        ),
        (
            "b.h",
            "#ifndef B\n#define B\n«|#include \"wavelift/prelude.h\"\n»\n// Doc\nint n = «__CUDA_ARCH__|WAVELIFT_CUDA_ARCH»;\n#endif\n",
        ),
        (
            "c.cu",
            "«|#include \"wavelift/prelude.h\"\n»#ifndef N\n#define N 1\n#endif\n",
        ),
        (
            "d.cu",
            "#include <cstdio>\n#include «<cuda_runtime.h>|\"wavelift/runtime.h\"»\n",
        ),
        ("e.h", "__device__ int f();\n"),
    ]);
}

#[test]
fn existing_hip_branches_are_left_alone() {
    check(
        "#ifdef __HIP_PLATFORM_AMD__\n#define cudaFree hipFree\n#else\nauto f = «cudaFree|hipFree»;\n#endif\n\
         #if defined(«__CUDACC__|__HIPCC__») || defined(__HIPCC__)\nauto g = «cudaFree|hipFree»;\n#endif\n",
    );
}

#[test]
fn what_only_nvcc_accepts_is_put_right() {
    check(
        "«|#include \"wavelift/prelude.h\"\n»\
         __global__ void __launch_bounds__(max(1, 2)) a() { «register |»int i; register int r asm(\"r1\"); }
         __global__ void «__launch_bounds__|WAVELIFT_LAUNCH_BOUNDS»(256, 4) b();
         void c() { k<A<int>> «<< <|<<<»n >> 1, 32 «>> >|>>>»(p); }
         template <> ostream &operator<< <int>(ostream &, Box<Box<Box<int> > >);",
    );
}

#[test]
fn only_operators_that_tie_with_hips_are_marked() {
    check(
        "«|#include \"wavelift/prelude.h\"\n»\
         typedef float2 Complex;
         Complex «|WAVELIFT_OWN_OVERLOAD »operator*(Complex a, const Complex &b);
         int3 &«|WAVELIFT_OWN_OVERLOAD »operator-=(int3 &a, int3 b);
         float3 «|WAVELIFT_OWN_OVERLOAD »operator-(float3 a);
         struct Matrix { float3 operator*(float3 v); };
         float3 Matrix::operator*(float3 v) { return v; }
         Matrix operator*(Matrix a, Matrix b);",
    );
}

#[test]
fn overloads_that_only_hip_has_are_marked_and_vector_initializers_completed() {
    check(
        "«|#include \"wavelift/prelude.h\"\n»\
         __device__ static float «|WAVELIFT_OWN_OVERLOAD »atomicMax(float *p, float v) { return atomicMax((int *)p, 1); }
         struct Box { __device__ float min() const; };
         float4 a = {«0.0f|»}, c = make_float4(0, 0, 0, 0);
         int2 b[2][3] = {«0|»};
         float4 d{x, f(1, 2)«|, 0, 0»};
         float2 e = {1, 2};
         float2 g() { return {0, 0}; }",
    );
}

#[test]
fn ptx_becomes_cpp_and_other_assembly_stays() {
    check(
        r#"«|#include "wavelift/ptx.h"
»void a() { «asm("popc.b32 %0, %1;" : "=r"(n) : "r"(warpSize + 1))|/* popc.b32 %0, %1 */ n = wavelift::ptx::popc<uint32_t>((wavelift_warp_size + 1))»; }
void b() { asm volatile("rdtsc" : "=a"(lo), "=d"(hi)); asm("vadd.f32 q0, q1, q2"); asm("" ::: "memory"); }"#,
    );
}

#[test]
fn any_cut_of_a_real_source_is_migrated_without_a_panic() {
    let whole = include_str!("../../../../tests/cases/inline_ptx_blocks.cu");
    let cmake = "project(a CUDA)\n#[[ x ]] set(CUDA_NVCC_FLAGS \"-Xcompiler \\\"-a,-b\\\"\" [=[ y ]=] -arch sm_70)";
    let project = Project::new(&[]);
    for (number, at) in (0..whole.len()).step_by(37).enumerate() {
        let gap = whole.len().min(at + 1 + number % 9);
        crate::write(
            &project.input().join(format!("{at}.cu")),
            [&whole[..at], &whole[gap..whole.len().min(gap + 300)]].concat(),
        );
    }
    for at in 0..cmake.len() {
        crate::write(&project.input().join(format!("{at}.cmake")), &cmake[..at]);
        crate::write(&project.input().join(format!("{at}.mk")), &cmake[..at]);
    }
    assert!(project.migrate().changed.len() > whole.len() / 37);
}

#[test]
fn a_call_after_a_macro_without_a_semicolon_is_no_declaration() {
    check(
        "void f() {
           «cudaFree|hipFree»(a); CHECK «cudaMemset|hipMemset»(p, 0, n);
           checkErrors // and go on
           «cudaMalloc|hipMalloc»(&p, sizeof(int) * n);
           Timer cudaMemcpy(0, 1);
         }",
    );
}

#[test]
fn a_member_template_of_a_dependent_class_is_marked() {
    check(
        "template <class T, int N> template <int M> void Cast<T, N>::run<M>(T *) {}
         template <typename T> int f(T *p) {
           app::Cast<T, 2>::«|template »run<4>(p);
           Cast<int, 2>::run<4>(p);
           if (Size<T>::value < 3 && n > (1)) return Cast<Box<T>, 2>::«|template »get<Box<T>>(p);
         }",
    );
}

#[test]
fn an_opened_cub_namespace_still_gives_the_32_lane_primitives() {
    check_edits(&[
        ("a.h", "using namespace cub;\ntemplate <class T> struct WarpScan {};\nint WarpId();\n"),
        (
            "a.cpp",
            "typedef «|cub::»WarpReduce<int> WarpReduce; int n = WarpReduce(t).Sum(«|cub::»LaneId());
             WarpScan<int> own; BlockScan<int, 32> same; cub::BlockLoad<int, 32, 1> qualified;",
        ),
    ]);
}

#[test]
fn texture_references_become_device_variables() {
    check(
        "«|#include \"wavelift/texture_reference.h\"\n»\
         static «texture|__device__ waveliftTexture»<float, 2> a, b(1);«| WAVELIFT_TEXTURE_DEFAULTS(a); WAVELIFT_TEXTURE_DEFAULTS(b, 1);»
         void f(«texture|waveliftTexture»<int> t, int texture) { g(p->texture < 1); }",
    );
}

#[test]
fn attributes_are_given_in_both_passes_but_other_device_macros_are_not() {
    check(
        "«|#include \"wavelift/prelude.h\"\n»\
         #if defined(«__CUDA_ARCH__|__HIPCC__»)\n#define BOTH __host__ __device__\n#else\n#define BOTH\n#endif\n\
         #ifdef «__CUDA_ARCH__|WAVELIFT_CUDA_ARCH»\n#define ONE __device__\n#define ON_DEVICE 1\n#endif\n",
    );
}

#[test]
fn a_host_files_own_vector_type_does_not_meet_hips() {
    check("typedef struct { float x, y; } float2;\nfloat2 operator*(float2 a, float2 b);");
}

#[test]
fn an_integer_can_be_stored_as_a_device_pointer() {
    check(
        "«|#include \"wavelift/driver.h\"\n»\
         void f() { *(«CUdeviceptr|waveliftDeviceptr» *)(bytes + 8) = «|(waveliftDeviceptr)»width; }",
    );
}
