// Reports of faults. emulation/kernel.h declares fault() itself.
#ifndef VOXLACE_TESTS_EMULATION_DEVICE_FAULT_H
#define VOXLACE_TESTS_EMULATION_DEVICE_FAULT_H

#include <emulation/kernel.h>

namespace vlx::emulation {

// From now on, a segmentation fault in the device's addresses is explained before it kills.
void report_bad_accesses();

}  // namespace vlx::emulation

#endif
