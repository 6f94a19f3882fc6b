// cp.async. emulation/ptx.h declares what kernels call.
#ifndef VOXLACE_TESTS_EMULATION_DEVICE_COPIES_H
#define VOXLACE_TESTS_EMULATION_DEVICE_COPIES_H

namespace vlx::emulation {

// At the end of a block.
void drop_unfinished_copies();

}  // namespace vlx::emulation

#endif
