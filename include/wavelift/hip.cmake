# Stands in for the CUDAToolkit and CUDA packages, and builds .cu files as HIP.
# Choose GPU targets with -DCMAKE_HIP_ARCHITECTURES.
# SPDX-License-Identifier: MIT OR Apache-2.0
if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "Building HIP needs CMake 3.21 or later")
endif()

enable_language(HIP)
set(_wavelift_rocm "${CMAKE_HIP_COMPILER_ROCM_ROOT}")

# The version that ported code sees.
file(STRINGS "${CMAKE_CURRENT_LIST_DIR}/runtime.h" _wavelift_version REGEX "^#define WAVELIFT_CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" _wavelift_version "${_wavelift_version}")
foreach(_wavelift_package CUDAToolkit CUDA)
  set(${_wavelift_package}_FOUND TRUE)
  math(EXPR ${_wavelift_package}_VERSION_MAJOR "${_wavelift_version} / 1000")
  math(EXPR ${_wavelift_package}_VERSION_MINOR "${_wavelift_version} % 1000 / 10")
  set(${_wavelift_package}_VERSION "${${_wavelift_package}_VERSION_MAJOR}.${${_wavelift_package}_VERSION_MINOR}")
  set(${_wavelift_package}_INCLUDE_DIRS "${_wavelift_rocm}/include")
endforeach()
set(CUDA_VERSION_STRING "${CUDA_VERSION}")
set(CMAKE_CUDA_COMPILER_VERSION "${CUDA_VERSION}")
set(CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES "${CUDA_INCLUDE_DIRS}")
set(CUDA_TOOLKIT_ROOT_DIR "${_wavelift_rocm}")

# Stands in for nvcc in a custom command. Clang has to be told the language and the targets.
list(TRANSFORM CMAKE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE WAVELIFT_HIP_COMMAND)
list(PREPEND WAVELIFT_HIP_COMMAND "${CMAKE_HIP_COMPILER}" -O3 -x hip)

# CUDA::name links ROCm's `library`. One that is not installed fails only the link that needs it.
function(_wavelift_library library)
  find_library(WAVELIFT_${library}_LIBRARY ${library} HINTS "${_wavelift_rocm}" PATH_SUFFIXES lib "lib/${CMAKE_LIBRARY_ARCHITECTURE}")
  if(WAVELIFT_${library}_LIBRARY)
    set(library "${WAVELIFT_${library}_LIBRARY}")
  endif()
  foreach(name IN LISTS ARGN)
    foreach(target CUDA::${name} CUDA::${name}_static)
      if(NOT TARGET ${target})
        add_library(${target} INTERFACE IMPORTED GLOBAL)
        set_target_properties(${target} PROPERTIES
          INTERFACE_LINK_LIBRARIES "${library}"
          INTERFACE_INCLUDE_DIRECTORIES "${_wavelift_rocm}/include"
          INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1)
      endif()
    endforeach()
    string(TOUPPER ${name} upper)
    set(CUDA_${name}_LIBRARY CUDA::${name} PARENT_SCOPE)
    set(CUDA_${upper}_LIBRARIES CUDA::${name} PARENT_SCOPE)
  endforeach()
endfunction()
_wavelift_library(amdhip64 cudart cuda_driver toolkit nvml nvToolsExt nvtx3)
_wavelift_library(hipblas cublas)
_wavelift_library(hipblaslt cublasLt)
_wavelift_library(hiprand curand)
_wavelift_library(hipfft cufft)
_wavelift_library(hipsparse cusparse)
_wavelift_library(hipsolver cusolver)
_wavelift_library(hiprtc nvrtc)
set(CUDA_LIBRARIES CUDA::cudart)

# FindCUDA's commands

function(_wavelift_add command name)
  cmake_parse_arguments(PARSE_ARGV 2 given "" "" OPTIONS)
  cmake_language(CALL ${command} ${name} ${given_UNPARSED_ARGUMENTS})
  string(JOIN " " options ${CUDA_NVCC_FLAGS} ${given_OPTIONS})
  separate_arguments(options UNIX_COMMAND "${options}")
  target_compile_options(${name} PRIVATE "$<$<COMPILE_LANGUAGE:HIP>:${options}>")
  set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES CUDA::cudart)
  set_property(TARGET ${name} APPEND PROPERTY INTERFACE_LINK_LIBRARIES CUDA::cudart)
  if(CUDA_SEPARABLE_COMPILATION)
    set_property(TARGET ${name} PROPERTY CUDA_SEPARABLE_COMPILATION ON)
  endif()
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

function(cuda_add_cufft_to_target name)
  set_property(TARGET ${name} APPEND PROPERTY LINK_LIBRARIES CUDA::cufft)
endfunction()

function(cuda_select_nvcc_arch_flags result)
  set(${result} "" PARENT_SCOPE)
endfunction()

# CMake picks a language by extension, and gives .cu to CUDA. This runs once all targets exist.
function(_wavelift_build_as_hip directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(sources TARGET ${target} PROPERTY SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cu$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${directory}" NORMALIZE)
      set_source_files_properties("${source}" TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE HIP)
    endforeach()
    if(sources)
      # nvcc leaves host code unoptimised unless asked, so programs come to rely on sums that wrap.
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:HIP>:SHELL:-Xarch_host -fwrapv>")
    endif()
    get_property(is_separable TARGET ${target} PROPERTY CUDA_SEPARABLE_COMPILATION)
    if(sources AND is_separable)
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:HIP>:-fgpu-rdc>")
      target_link_options(${target} PUBLIC -fgpu-rdc --hip-link)
    endif()
  endforeach()
  get_property(subdirectories DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(subdirectory IN LISTS subdirectories)
    _wavelift_build_as_hip("${subdirectory}")
  endforeach()
endfunction()

get_property(_wavelift_is_deferred GLOBAL PROPERTY WAVELIFT_BUILDS_AS_HIP)
if(NOT _wavelift_is_deferred)
  set_property(GLOBAL PROPERTY WAVELIFT_BUILDS_AS_HIP TRUE)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _wavelift_build_as_hip "${CMAKE_SOURCE_DIR}")
endif()
