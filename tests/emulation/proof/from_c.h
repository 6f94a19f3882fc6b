// Uses the runtime and cuBLAS from C, as the library does.
#ifndef VOXLACE_TESTS_EMULATION_PROOF_FROM_C_H
#define VOXLACE_TESTS_EMULATION_PROOF_FROM_C_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Loads cuBLAS for c[m][n] = a[m][k] * b[k][n], all row-major and on the device.
bool multiply_with_cublas(const float *a, const float *b, float *c, int m, int n, int k);

#ifdef __cplusplus
}
#endif

#endif
