// Stands in for cuda_gl_interop.h and cudaGL.h. HIP's header does not include what it needs.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef WAVELIFT_GL_H
#define WAVELIFT_GL_H

#include "runtime.h"

#include <hip/hip_gl_interop.h>

#endif
