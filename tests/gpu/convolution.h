// Convolutions over arbitrary pairings and placements.
#ifndef VOXLACE_TESTS_GPU_CONVOLUTION_H
#define VOXLACE_TESTS_GPU_CONVOLUTION_H

#include "gpu/conv/ops.h"
#include "gpu/conv/pairing.h"
#include "tests/gpu/operands.h"

extern "C" {
#include "kernelmap/cpu/ops.h"
}

namespace vlxtest::gpu {

constexpr int32_t kChosenTile = -1;

struct Problem {
  int32_t taps = 0;
  int32_t in_rows = 0;
  Matrix in;
  Output out;
  Ints table;      // [taps][out.capacity]
  Floats weights;  // [taps][in][out]
  bool grouped = true;

  int32_t &source(int32_t tap, int32_t row) { return table[tap * out.capacity + row]; }

  vlx_pairing PutPairing(Call &call) const {
    return {taps,
            {in_rows},
            call.Count(out.rows, out.capacity),
            call.Put(table),
            call.on_gpu() ? nullptr : PutLists(call)};
  }

  // Of `weights`, or of a copy at `data`. It points into `starts`.
  vlx_weight_view View(const float *data, std::vector<int64_t> &starts) const {
    const int32_t width = out.matrix.channels;
    for (int64_t tap = 0; tap < taps; tap++) starts.push_back(tap * in.channels * width);
    return {data, taps, in.channels, width, starts.data(), width, 1};
  }

  vlx_gpu_convolution Put(Call &call, bool packs = true) const {
    std::vector<int64_t> starts;
    vlx_gpu_convolution job = {PutPairing(call),
                               packs ? call.Pack(View(weights.data(), starts)) : nullptr,
                               call.Put(in),
                               {},
                               call.Put(out.matrix)};
    job.epilogue = out.Put(call, job.out);
    return job;
  }

  vlx_status Start(const Call &call, vlx_gpu_convolution job, int32_t tile = kChosenTile) const {
    if (call.on_gpu() && grouped) VLX_TRY(vlx_gpu_pairing_finish(call.queue(), &job.pairing));
    if (tile != kChosenTile) return vlx_gpu_convolve_fused(call.queue(), &job, tile);
    return call.ops().convolve(call.queue(), &job.pairing, job.weights, &job.in, &job.epilogue,
                               &job.out);
  }

  Floats Run(vlx_context *context, int32_t tile = kChosenTile) const {
    Call call(context);
    const vlx_gpu_convolution job = Put(call);
    Check(Start(call, job, tile));
    return call.Read(job.out, out.matrix);
  }

  Floats RunUnpacked(vlx_context *context) const {
    Call call(context);
    const vlx_gpu_convolution job = Put(call, false);
    std::vector<int64_t> starts;
    const vlx_weight_view view = View(call.Put(weights), starts);
    Check(call.ops().convolve_plain(call.queue(), &job.pairing, &view, &job.in, &job.epilogue,
                                    &job.out));
    return call.Read(job.out, out.matrix);
  }

  const vlx_pair_list *PutLists(Call &call) const {
    std::vector<vlx_pair_list> lists;
    for (int32_t tap = 0; tap < taps; tap++) {
      Ints from, to;
      for (int32_t row = 0; row < out.rows; row++) {
        if (table[tap * out.capacity + row] < 0) continue;
        from.push_back(table[tap * out.capacity + row]);
        to.push_back(row);
      }
      lists.push_back({static_cast<int32_t>(to.size()), call.Put(from), call.Put(to)});
    }
    return call.Put(lists);
  }

  template <typename Change>
  Problem WithFactors(Change change) const {
    Problem copy = *this;
    for (float &value : copy.in.values) value = change(value);
    for (float &value : copy.weights) value = change(value);
    return copy;
  }

  std::string Text() const {
    return testing::PrintToString(Ints{out.rows, taps, in.channels, out.matrix.channels}) +
           " rows, taps, inputs and outputs";
  }
};

// Each tap reaches all, some, few or none of the rows. Past the count the table points far away.
inline Problem MakeProblem(Random &random, int32_t taps, int32_t in_channels, const Output &out) {
  Problem problem = {taps, random.Int(1, 90)};
  problem.in = RandomMatrix(random, problem.in_rows, in_channels);
  problem.out = out;
  problem.table.assign(static_cast<size_t>(taps) * out.capacity, VLX_MAX_ROWS);
  for (int32_t tap = 0; tap < taps; tap++) {
    const int32_t rarity = random.Pick({1, 1, 2, 5, 40, 1 << 30});
    for (int32_t row = 0; row < out.rows; row++)
      problem.source(tap, row) = random.OneIn(rarity) ? random.Int(0, problem.in_rows - 1) : -1;
  }
  problem.weights = random.Floats(static_cast<size_t>(taps) * in_channels * out.matrix.channels);
  problem.grouped = !random.OneIn(5);
  return problem;
}

inline Problem RandomProblem(Random &random) {
  const int32_t taps = random.Pick({1, 2, 3, 8, 9, 27, 32, 33, 70});
  const int32_t rows = random.Int(0, random.Pick({20, 150, 150}));
  const int32_t in_channels = RandomChannels(random, taps < 10 ? 150 : 40);
  const int32_t out_channels = RandomChannels(random, taps < 10 ? 270 : 40);
  return MakeProblem(random, taps, in_channels, RandomOutput(random, rows, out_channels));
}

}  // namespace vlxtest::gpu

#endif
