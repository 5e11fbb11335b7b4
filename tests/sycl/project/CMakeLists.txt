cmake_minimum_required(VERSION 3.21)
project(scale LANGUAGES C CUDA)
find_package(CUDAToolkit REQUIRED)
set(CMAKE_CUDA_STANDARD 14)
set(CMAKE_CUDA_FLAGS "-lineinfo --expt-relaxed-constexpr")

add_library(kernels STATIC src/scale.cu)
target_include_directories(kernels PUBLIC include)
add_executable(scale src/main.cu src/expected.c)
set_target_properties(kernels scale PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_link_libraries(scale kernels CUDA::cudart)

enable_testing()
add_test(NAME scale COMMAND scale)
