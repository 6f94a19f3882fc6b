// The toy as the suites' back end. VLX_TOY_MEMORY is "own" or "host".
#ifndef VOXLACE_TESTS_FALLBACK_TOY_BACKEND_H
#define VOXLACE_TESTS_FALLBACK_TOY_BACKEND_H

#include "tests/fallback/toy.h"

namespace vlxtest {

// The kind that DeviceArray uses.
Memory ToyMemory();

// For Toy::accepts: takes about half of the small calls, so that every mix of the two sides arises,
// and the same ones in every run.
bool AcceptsSome(const std::string &name, int32_t size);

}  // namespace vlxtest

#endif
