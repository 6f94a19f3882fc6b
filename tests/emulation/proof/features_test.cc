// Instructions and libraries against plain loops. A real GPU can run this too, to check the model.
#include "tests/emulation/proof/features.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/emulation/proof/from_c.h"
#include "tests/emulation/proof/support.h"

namespace vlx::proof {
namespace {

using Floats = std::vector<float>;

class Features : public testing::Test {
 protected:
  void SetUp() override {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess) GTEST_SKIP() << "there is no CUDA device";
  }

  // Small enough that every precision holds them, and float32 their sums, exactly.
  template <typename T>
  std::vector<T> integers(int count, int bound) {
    std::vector<T> values(count);
    for (T &value : values)
      value = static_cast<T>(static_cast<int>(random() % (2 * bound)) - bound);
    return values;
  }

  std::mt19937_64 random{7};
};

Floats add_product(const Floats &a, const Floats &b, Floats c, int m, int n, int k) {
  for (int at = 0; at < m * n; at++) {
    for (int step = 0; step < k; step++) c[at] += a[at / n * k + step] * b[step * n + at % n];
  }
  return c;
}

// CUB's two calls: the first asks for the size of the storage.
template <typename Call, typename... Arguments>
void call_cub(Call call, const Arguments &...arguments) {
  size_t bytes = 0;
  EXPECT_CUDA(call(nullptr, bytes, arguments...));
  const Array<char> storage(bytes);
  size_t too_few = bytes / 2;
  EXPECT_EQ(call(storage, too_few, arguments...), cudaErrorInvalidValue);
  EXPECT_CUDA(call(storage, bytes, arguments...));
}

TEST_F(Features, TensorCoresGiveThePlainProduct) {
  for (const Precision precision : {Precision::kTf32, Precision::kF16, Precision::kBf16}) {
    const Floats a = integers<float>(256, 100), b = integers<float>(256, 100),
                 c = integers<float>(256, 100);
    const Array<float> left(a), right(b), sums(c);
    EXPECT_CUDA(launch({1, 32}, multiply, left, right, sums, precision));
    EXPECT_EQ(sums.read(), add_product(a, b, c, 16, 16, 16));
  }
}

TEST_F(Features, Tf32RoundsTiesAwayFromZero) {
  Floats a(256), identity(256), rounded(256);
  for (int at = 0; at < 16; at++) identity[17 * at] = 1;
  a[0] = 1 + 0x1p-11F, rounded[0] = 1 + 0x1p-10F;
  a[1] = -a[0], rounded[1] = -rounded[0];
  a[2] = std::nextafter(a[0], 0.0F), rounded[2] = 1;
  const Array<float> left(a), right(identity), sums(Floats(256, 0));
  EXPECT_CUDA(launch({1, 32}, multiply, left, right, sums, Precision::kTf32));
  EXPECT_EQ(sums.read(), rounded);
}

// Every finite value, the midpoint to its successor, and the floats on either side of that.
TEST_F(Features, NarrowFloatsRoundToNearestEven) {
  for (const int fraction_bits : {10, 7}) {
    const int infinity = 0x7fff >> fraction_bits << fraction_bits,
              bias = (1 << (14 - fraction_bits)) - 1;
    const auto value_of = [&](int bits) {
      const int exponent = std::max(bits >> fraction_bits, 1);
      return std::ldexp(bits - ((exponent - 1) << fraction_bits), exponent - bias - fraction_bits);
    };
    Floats values;
    std::vector<uint16_t> right;
    for (int bits = 0; bits < infinity; bits++) {
      const auto middle = static_cast<float>((value_of(bits) + value_of(bits + 1)) / 2);
      values.insert(values.end(),
                    {static_cast<float>(-value_of(bits)), std::nextafter(middle, 0.0F), middle,
                     std::nextafter(middle, INFINITY)});
      for (const int expected : {bits | 0x8000, bits, bits + bits % 2, bits + 1})
        right.push_back(expected);
    }
    values.insert(values.end(), {INFINITY, NAN});
    right.insert(right.end(), {static_cast<uint16_t>(infinity), 0x7fff});
    const Array<float> wide(values);
    const Array<uint16_t> halves(values.size()), bfloats(values.size());
    EXPECT_CUDA(launch({1024}, narrow, wide, static_cast<int>(values.size()), halves, bfloats));
    EXPECT_EQ((fraction_bits == 10 ? halves : bfloats).read(), right);
  }
}

TEST_F(Features, ThreadsExchangeValues) {
  const Ints items = integers<int>(64, 6);
  const Array<int> in(items);
  const Array<Exchanged> out(64);
  EXPECT_CUDA(launch({1, 64}, exchange, in, out));
  const std::vector<Exchanged> results = out.read();
  for (int at = 0; at < 64; at++) {
    const auto warp = items.begin() + (at & 32);
    unsigned odd = 0, same = 0;
    for (int lane = 0; lane < 32; lane++) {
      odd |= (warp[lane] & 1U) << lane;
      same |= (warp[lane] == items[at] ? 1U : 0U) << lane;
    }
    const Exchanged &result = results[at];
    EXPECT_EQ(result.third, items[at / 8 * 8 + 3]);
    EXPECT_EQ(result.up, items[at % 8 < 3 ? at : at - 3]);
    EXPECT_EQ(result.down, items[at % 8 > 4 ? at : at + 3]);
    EXPECT_EQ(result.flipped, items[at ^ 3]);
    EXPECT_EQ(result.odd, odd);
    EXPECT_EQ(result.same, same);
    EXPECT_EQ(result.sum, items[at] * __builtin_popcount(same));
    EXPECT_EQ(result.least, *std::min_element(warp, warp + 32));
    EXPECT_EQ(result.odd_in_block,
              std::count_if(items.begin(), items.end(), [](int item) { return item & 1; }));
    EXPECT_EQ(result.any_negative, 1);
    EXPECT_EQ(result.before, std::accumulate(items.begin(), items.begin() + at, 0));
  }
}

TEST_F(Features, AsynchronousCopiesFillWithZeros) {
  const Array<int> in(Ints(50, 9)), out(kThreads);
  EXPECT_CUDA(launch({}, copy_padded, in, 50, out));
  EXPECT_EQ(out.read(), table(kThreads, [](int at) { return at < 50 ? 9 : 0; }));
}

TEST_F(Features, SortsAreStableAndSeeOnlyTheirBits) {
  constexpr int kCount = 50000;
  std::vector<uint64_t> keys(kCount);
  for (uint64_t &key : keys) key = random();
  const Array<uint64_t> in(keys), sorted(kCount);
  const Array<int> values(indices(kCount)), order(kCount);
  call_cub(sort_pairs, in, sorted, values, order, kCount, 30, 36);
  Ints right = indices(kCount);
  std::stable_sort(right.begin(), right.end(),
                   [&](int a, int b) { return keys[a] >> 30 << 58 < keys[b] >> 30 << 58; });
  EXPECT_EQ(order.read(), right);
  EXPECT_EQ(sorted.read().back(), keys[right.back()]);

  Floats floats = integers<float>(kCount, 1000);
  const Array<float> unsorted(floats), ascending(kCount);
  call_cub(sort_floats, unsorted, ascending, kCount);
  std::sort(floats.begin(), floats.end());
  EXPECT_EQ(ascending.read(), floats);
}

TEST_F(Features, ScansMayWorkInPlace) {
  for (const bool inclusive : {false, true}) {
    const Array<int> items(Ints(1000, 2));
    call_cub(scan, items, items, 1000, inclusive);
    EXPECT_EQ(items.read(), table(1000, [&](int at) { return 2 * (at + inclusive); }));
  }
}

TEST_F(Features, CublasIsFoundByDlopen) {
  const Floats a = integers<float>(5 * 7, 100), b = integers<float>(7 * 3, 100);
  const Array<float> left(a), right(b), product(5 * 3);
  ASSERT_TRUE(multiply_with_cublas(left, right, product, 5, 3, 7));
  EXPECT_EQ(product.read(), add_product(a, b, Floats(5 * 3), 5, 3, 7));
}

}  // namespace
}  // namespace vlx::proof
