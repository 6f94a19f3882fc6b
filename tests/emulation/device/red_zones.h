// Tells AddressSanitizer which device memory may be used; without it, this does nothing.
//
// An arena poisons a block when the host is done with it, which is before the queued work that
// uses it runs. So the linker sends such calls here, and each piece of work runs under the red
// zones that held when it was queued.
#ifndef VOXLACE_TESTS_EMULATION_DEVICE_RED_ZONES_H
#define VOXLACE_TESTS_EMULATION_DEVICE_RED_ZONES_H

#include <memory>
#include <vector>

#include "tests/emulation/device/memory.h"

namespace vlx::emulation {

// Sorted addresses, at which red zones alternately begin and end.
using RedZones = std::shared_ptr<const std::vector<const char *>>;

RedZones current_red_zones();
void apply_red_zones(const RedZones &zones);

// Around an allocation, at once.
void add_red_zones(const Allocation &allocation);
void remove_red_zones(const Allocation &allocation);

// A global variable's size in the symbol table includes its red zone.
Span without_red_zone(Span variable);

}  // namespace vlx::emulation

#endif
