// The map onto which a kernel writes.
#ifndef VOXLACE_KERNELMAP_OUTPUT_H
#define VOXLACE_KERNELMAP_OUTPUT_H

#include "coords/manager.h"
#include "kernelmap/kernel.h"

// As vlx_region_output().
vlx_status vlx_kernel_output(vlx_manager *manager, const vlx_map *in, const vlx_kernel *kernel,
                             const vlx_map **out, bool *created);

// The kernel that undoes the one that made `in`, after a check that `inverse` has its taps.
vlx_status vlx_kernel_invert(const vlx_map *in, const vlx_kernel *inverse, vlx_kernel *kernel);

#endif
