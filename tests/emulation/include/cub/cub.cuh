// Stands in for CUB's umbrella header, which nvcc compiles much more slowly than the parts.
#ifndef VOXLACE_EMULATION_CUB_CUH
#define VOXLACE_EMULATION_CUB_CUH

#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#endif
