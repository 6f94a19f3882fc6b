// Votes, shuffles, matches and reductions.
#include <emulation/collectives.h>

#include <algorithm>

#include "tests/emulation/device/grid.h"

namespace vlx::emulation {
namespace {

struct Operands {
  uint64_t value;
  int argument;
  uint64_t result;
};

template <typename Visit>
void each_lane(void *const *lanes, Visit visit) {
  for (int lane = 0; lane < warpSize; lane++) {
    if (lanes[lane]) visit(lane, *static_cast<Operands *>(lanes[lane]));
  }
}

void give_to_all(void *const *lanes, uint64_t result) {
  each_lane(lanes, [&](int, Operands &operands) { operands.result = result; });
}

uint64_t lanes_holding(void *const *lanes, uint64_t value) {
  uint64_t mask = 0;
  each_lane(lanes, [&](int lane, Operands &operands) {
    mask |= uint64_t{operands.value == value} << lane;
  });
  return mask;
}

uint64_t exchange(const char *name, unsigned mask, Operands operands, Combine combine) {
  meet(name, mask, combine, &operands);
  return operands.result;
}

int64_t fold(Reduction reduction, int64_t a, int64_t b) {
  // clang-format off
  switch (reduction) {
    case Reduction::kAdd: return a + b;
    case Reduction::kMin: return std::min(a, b);
    case Reduction::kMax: return std::max(a, b);
    case Reduction::kAnd: return a & b;
    case Reduction::kOr: return a | b;
    case Reduction::kXor: return a ^ b;
  }
  // clang-format on
  return 0;
}

}  // namespace

void sync_warp(unsigned mask) {
  exchange("__syncwarp", mask, {}, [](void *const *) {});
}

unsigned ballot(unsigned mask, bool vote) {
  return exchange("a vote", mask, {vote},
                  [](void *const *lanes) { give_to_all(lanes, lanes_holding(lanes, 1)); });
}

unsigned match_bits(unsigned mask, uint64_t bits) {
  return exchange("a match", mask, {bits}, [](void *const *lanes) {
    each_lane(lanes, [&](int, Operands &operands) {
      operands.result = lanes_holding(lanes, operands.value);
    });
  });
}

uint64_t shuffle_bits(unsigned mask, uint64_t bits, int source) {
  return exchange("a shuffle", mask, {bits, source}, [](void *const *lanes) {
    each_lane(lanes, [&](int, Operands &operands) {
      const auto *from = static_cast<const Operands *>(lanes[operands.argument]);
      operands.result = from ? from->value : kPoison;
    });
  });
}

int64_t reduce(unsigned mask, Reduction reduction, int64_t value) {
  const Operands own = {static_cast<uint64_t>(value), static_cast<int>(reduction)};
  return exchange("a reduction", mask, own, [](void *const *lanes) {
    int64_t total = 0;
    int count = 0;
    each_lane(lanes, [&](int, Operands &operands) {
      const auto item = static_cast<int64_t>(operands.value);
      total = count++ ? fold(static_cast<Reduction>(operands.argument), total, item) : item;
    });
    give_to_all(lanes, total);
  });
}

}  // namespace vlx::emulation
