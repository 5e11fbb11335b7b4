# Stands in for the CUDA language and for the CUDAToolkit and CUDA packages.
# Configure with -DCMAKE_CXX_COMPILER=icpx.
# SPDX-License-Identifier: MIT OR Apache-2.0
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "Building SYCL needs CMake 3.21 or later")
endif()
enable_language(CXX)
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "IntelLLVM|Clang")
  message(FATAL_ERROR "Building SYCL needs DPC++; configure with -DCMAKE_CXX_COMPILER=icpx")
endif()

set(_wavelift_flags -fsycl -fp-model=precise -fno-strict-aliasing -fno-sycl-id-queries-fit-in-int -Wno-c++11-narrowing)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${_wavelift_flags}>")
add_link_options("$<$<LINK_LANGUAGE:CXX>:${_wavelift_flags}>")

# The version that ported code sees.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/prelude.hpp" _wavelift_version REGEX "^#define WAVELIFT_CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" _wavelift_version "${_wavelift_version}")
foreach(_wavelift_package CUDAToolkit CUDA)
  set(${_wavelift_package}_FOUND TRUE)
  math(EXPR ${_wavelift_package}_VERSION_MAJOR "${_wavelift_version} / 1000")
  math(EXPR ${_wavelift_package}_VERSION_MINOR "${_wavelift_version} % 1000 / 10")
  set(${_wavelift_package}_VERSION "${${_wavelift_package}_VERSION_MAJOR}.${${_wavelift_package}_VERSION_MINOR}")
endforeach()
set(CMAKE_CUDA_COMPILER_VERSION "${CUDA_VERSION}")

# -fsycl links the runtime, so only cuBLAS's stand-in names libraries.
foreach(_wavelift_target cudart cudart_static cuda_driver toolkit nvToolsExt nvtx3 cublas cublas_static)
  if(NOT TARGET CUDA::${_wavelift_target})
    add_library(CUDA::${_wavelift_target} INTERFACE IMPORTED GLOBAL)
    if(_wavelift_target MATCHES "^cublas")
      set_target_properties(CUDA::${_wavelift_target} PROPERTIES INTERFACE_LINK_OPTIONS "-qmkl=sequential;-qmkl-sycl-impl=blas")
    endif()
  endif()
endforeach()
set(CUDA_LIBRARIES CUDA::cudart)
set(CUDA_CUBLAS_LIBRARIES CUDA::cublas)

# FindCUDA's commands

function(_wavelift_add command name)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" OPTIONS)
  cmake_language(CALL ${command} ${name} ${given_UNPARSED_ARGUMENTS})
  string(JOIN " " options ${CUDA_NVCC_FLAGS} ${given_OPTIONS})
  separate_arguments(options UNIX_COMMAND "${options}")
  target_compile_options(${name} PRIVATE ${options})
endfunction()

function(cuda_add_executable)
  _wavelift_add(add_executable ${ARGV})
endfunction()

function(cuda_add_library)
  _wavelift_add(add_library ${ARGV})
endfunction()

function(cuda_include_directories)
  include_directories(${ARGV})
endfunction()

function(cuda_add_cublas_to_target name)
  set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES CUDA::cublas)
endfunction()
