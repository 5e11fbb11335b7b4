// SYCL, and what migrated code needs beside it.
// SPDX-License-Identifier: MIT OR Apache-2.0
#pragma once

#include <sycl/sycl.hpp>

// nvcc includes these without being asked.
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// What the program's tests of CUDA's version and of the compute capability see.
#define WAVELIFT_CUDA_VERSION 12000
#ifndef WAVELIFT_CUDA_CAPABILITY
#define WAVELIFT_CUDA_CAPABILITY 800
#endif
#ifdef __SYCL_DEVICE_ONLY__
#define WAVELIFT_CUDA_ARCH WAVELIFT_CUDA_CAPABILITY
#endif

#include "atomics.hpp"
#include "kernel.hpp"
#include "memory.hpp"
#include "numbers.hpp"
#include "properties.hpp"
#include "streams.hpp"
#include "sub_group.hpp"
#include "vectors.hpp"
