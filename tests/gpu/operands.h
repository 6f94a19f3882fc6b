// The operands of one call of a primitive, on the GPU or on the CPU.
#ifndef VOXLACE_TESTS_GPU_OPERANDS_H
#define VOXLACE_TESTS_GPU_OPERANDS_H

#include <cmath>
#include <deque>

#include "gpu/ops.h"
#include "tests/support/harness.h"

namespace vlxtest::gpu {

inline Context MakeGpu(vlx_precision precision = VLX_PRECISION_F32,
                       vlx_conv_algorithm algorithm = VLX_CONV_AUTO) {
  vlx_context_options options = {};
  options.device = VLX_DEVICE_CUDA;
  options.precision = precision;
  options.algorithm = algorithm;
  return MakeContext(options);
}

// Rows somewhere in a buffer. No values stand for no matrix.
struct Matrix {
  int32_t channels = 0;
  int32_t start = 0;
  int32_t pitch = 0;
  Ints order;
  Floats values;
};

inline Matrix RandomMatrix(Random &random, int32_t rows, int32_t channels) {
  Matrix matrix = {channels};
  const bool aligned = random.OneIn(2);
  matrix.start = aligned ? 4 : random.Int(0, 3);
  matrix.pitch = aligned ? (channels + 7) / 4 * 4 : channels + random.Pick({0, 0, 1, 6});
  if (random.OneIn(2)) matrix.order = random.Permutation(rows);
  matrix.values = random.Floats(matrix.start + static_cast<size_t>(rows) * matrix.pitch);
  return matrix;
}

// Among the values are ties, both zeros and, rarely, infinities and NaN.
inline Matrix HardMatrix(Random &random, int32_t rows, int32_t channels) {
  Matrix matrix = RandomMatrix(random, rows, channels);
  for (float &value : matrix.values) {
    value = random.Pick({value, value, 30 * value, std::round(value)});
    if (random.OneIn(2000)) value = random.Pick({INFINITY, -INFINITY, NAN});
  }
  return matrix;
}

// One call's operands, on the GPU or, given a context's `host`, on the CPU.
class Call {
 public:
  explicit Call(vlx_context *context) : context_(context) {}
  Call(const Call &) = delete;
  ~Call() {
    for (void *block : blocks_) context_->backend.release(context_, block);
    vlx_arena_reset(&context_->arena);
  }

  const vlx_queue *queue() const { return &context_->queue; }
  const vlx_backend &backend() const { return context_->backend; }
  const vlx_feature_ops &ops() const { return *backend().features; }
  bool on_gpu() const { return context_->host != context_; }

  template <typename T>
  T *Put(const std::vector<T> &values) {
    if (values.empty()) return nullptr;
    void *&block = blocks_.emplace_back();
    Check(context_->backend.upload(context_, values.data(), values.size() * sizeof(T), &block));
    return static_cast<T *>(block);
  }

  vlx_rows Put(const Matrix &matrix) {
    float *data = Put(matrix.values);
    return {data ? data + matrix.start : nullptr, matrix.channels, matrix.pitch, Put(matrix.order)};
  }

  // As in a deferred frame, the GPU alone knows the count.
  vlx_count Count(int32_t rows, int32_t capacity) {
    return on_gpu() && rows < capacity ? vlx_count{capacity, Put(Ints{rows})} : vlx_count{rows};
  }

  const void *Pack(const vlx_weight_view &weights) {
    Check(ops().pack(context_, &weights, &blocks_.emplace_back()));
    return blocks_.back();
  }

  template <typename T>
  std::vector<T> Read(const T *array, size_t count) const {
    std::vector<T> values(count);
    if (count > 0) Check(backend().copy(queue(), values.data(), array, count * sizeof(T)));
    Check(backend().wait(queue()));
    return values;
  }

  // The whole buffer, so that a stray write shows.
  Floats Read(const vlx_rows &rows, const Matrix &like) const {
    return like.values.empty() ? Floats() : Read(rows.data - like.start, like.values.size());
  }

  // Results for ExpectTheCpusBits(). Their integers are small enough for a float.
  template <typename T>
  void Note(const T *array, size_t count) {
    if (array) Note(Read(array, count));
  }
  template <typename T>
  void Note(const std::vector<T> &values) {
    notes_.insert(notes_.end(), values.begin(), values.end());
  }
  const Floats &notes() const { return notes_; }

 private:
  vlx_context *context_;
  std::deque<void *> blocks_;
  Floats notes_;
};

// An output and its epilogue.
struct Output {
  int32_t rows = 0;
  int32_t capacity = 0;
  Matrix matrix;
  Floats scale;
  Floats shift;
  Matrix residual;
  bool adds_in_place = false;
  vlx_activation activation = VLX_IDENTITY;

  vlx_epilogue Put(Call &call, const vlx_rows &out) const {
    return {call.Put(scale), call.Put(shift), adds_in_place ? out : call.Put(residual), activation};
  }
};

inline Output PlainOutput(Random &random, int32_t rows, int32_t channels) {
  const int32_t capacity = rows + random.Pick({0, 0, 1, 70});
  return {rows, capacity, RandomMatrix(random, capacity, channels)};
}

inline Output RandomOutput(Random &random, int32_t rows, int32_t channels) {
  Output out = PlainOutput(random, rows, channels);
  if (!random.OneIn(4)) {
    out.scale = random.Floats(channels);
    out.shift = random.Floats(channels);
  }
  if (random.OneIn(2)) out.residual = RandomMatrix(random, rows, channels);
  out.adds_in_place = random.OneIn(4);
  out.activation = random.Pick({VLX_IDENTITY, VLX_RELU});
  return out;
}

inline int32_t RandomChannels(Random &random, int32_t most) {
  const int32_t channels = random.Int(1, random.Pick({20, most}));
  return random.OneIn(2) ? (channels + 3) / 4 * 4 : channels;
}

// Expects `run(call, random)` to note the same bits on both devices, for each of `seeds` seeds.
template <typename Run>
void ExpectTheCpusBits(int seeds, const Run &run) {
  const Context gpu = MakeGpu();
  size_t values = 0;
  ForEachSeed(seeds, [&](Random &random) {
    const auto notes_on = [&](vlx_context *context) {
      Call call(context);
      Random same = random;
      run(call, same);
      return call.notes();
    };
    const Floats expected = notes_on(gpu.get()->host);
    values += expected.size();
    EXPECT_SAME(notes_on(gpu), expected);
  });
  EXPECT_GT(values, 0U);
}

}  // namespace vlxtest::gpu

#endif
