// Gives C++ the C headers that all of gpu/ uses, and marks declarations that both languages share.
#ifndef VOXLACE_GPU_C_API_H
#define VOXLACE_GPU_C_API_H

#include <cuda_runtime_api.h>
#include <math.h>

#ifdef __cplusplus
#define VLX_C_BEGIN extern "C" {
#define VLX_C_END }
#else
#define VLX_C_BEGIN
#define VLX_C_END
#endif

VLX_C_BEGIN
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
VLX_C_END

#endif
