// Seeded values that are the same on every machine, as those of <random>'s distributions are not.
#ifndef VOXLACE_TESTS_SUPPORT_RANDOM_H
#define VOXLACE_TESTS_SUPPORT_RANDOM_H

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace vlxtest {

// Draw once per statement: compilers differ in the order in which they evaluate arguments.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  // SplitMix64.
  uint64_t Bits() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // Both ends included.
  int32_t Int(int32_t low, int32_t high) {
    const auto span = static_cast<uint64_t>(int64_t{high} - low + 1);
    return static_cast<int32_t>(low + static_cast<int64_t>(Bits() % span));
  }

  bool OneIn(int32_t chances) { return Int(1, chances) == 1; }

  float Float(float low = -1, float high = 1) {
    const double unit = static_cast<double>(Bits() >> 35) * 0x1p-29;
    return static_cast<float>(low + unit * (high - low));  // The product is exact.
  }

  std::vector<float> Floats(size_t count, float low = -1, float high = 1) {
    std::vector<float> values(count);
    for (float &value : values) value = Float(low, high);
    return values;
  }

  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Bits() % choices.size()];
  }

  std::vector<int32_t> Permutation(int32_t count) {
    std::vector<int32_t> order(count);
    for (int32_t i = 0; i < count; i++) {
      order[i] = i;
      std::swap(order[i], order[Int(0, i)]);
    }
    return order;
  }

 private:
  uint64_t state_;
};

}  // namespace vlxtest

#endif
