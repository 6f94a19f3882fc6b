// The GPU's primitives for routes, and for the sets and points behind them, against the CPU's bits.
#include "tests/gpu/convolution.h"

extern "C" {
#include "voxelize/grid.h"
}

namespace vlxtest::gpu {
namespace {

constexpr int32_t kTaps = 5;

// Either form, with taps and weights. The links past the count point far away.
vlx_segments PutSegments(Call &call, Random &random, int32_t rows, int32_t in_rows) {
  const int32_t width = random.Pick({0, 0, 1, 8});
  Ints starts = {0}, members, taps;
  for (int32_t row = 0; row < rows; row++) {
    for (int32_t left = width ? width : random.Pick({0, 1, 4, 7, 70}); left > 0; left--) {
      members.push_back(width && random.OneIn(3) ? -1 : random.Int(0, in_rows - 1));
      taps.push_back(random.Int(0, kTaps - 1));
    }
    starts.push_back(static_cast<int32_t>(members.size()));
  }
  const int32_t capacity = starts.back() + 9;
  members.resize(capacity, VLX_MAX_ROWS);
  taps.resize(capacity, VLX_MAX_ROWS);
  return {width ? nullptr : call.Put(starts), width, capacity, call.Put(members), call.Put(taps),
          call.Put(random.Floats(capacity))};
}

void NoteSegments(Call &call, const vlx_segments &segments, int32_t rows) {
  const Ints starts = call.Read(segments.starts, rows + 1);
  EXPECT_LE(starts.back(), segments.capacity);
  call.Note(starts);
  call.Note(segments.members, starts.back());
  call.Note(segments.taps, starts.back());
  call.Note(segments.weights, starts.back());
}

// As in a dense plane's, a tap of these pairings names an input row many times.
TEST(GpuRoutes, APairingGivesTheCpusSegments) {
  ExpectTheCpusBits(20, [](Call &call, Random &random) {
    const Output out = PlainOutput(random, random.Pick({0, 1, 256, 1300}), 1);
    const vlx_pairing pairing =
        MakeProblem(random, random.Pick({1, 8, 27}), 1, out).PutPairing(call);
    vlx_segments segments = {};
    Check(call.backend().routes->from_pairing(call.queue(), &pairing, &segments));
    NoteSegments(call, segments, out.rows);
  });
}

TEST(GpuRoutes, ReverseHasTheCpusBits) {
  ExpectTheCpusBits(40, [](Call &call, Random &random) {
    const int32_t rows = random.Pick({0, 1, 60});
    const int32_t in_rows = random.Pick({1, 16, 700});
    vlx_segments source = PutSegments(call, random, rows, in_rows);
    if (random.OneIn(2)) source.taps = nullptr;
    if (random.OneIn(2)) source.weights = nullptr;
    const int32_t spare = random.Int(0, 1);
    vlx_segments segments = {};
    Check(call.backend().routes->reverse(call.queue(), &source,
                                         call.Count(in_rows, in_rows + spare),
                                         call.Count(rows, rows + spare), &segments));
    NoteSegments(call, segments, in_rows);
  });
}

TEST(GpuRoutes, EachKindOfReductionHasTheCpusBits) {
  enum Kind { kSum, kMean, kMax, kWeighted, kByTap, kShared, kOfWinners };
  ExpectTheCpusBits(12, [](Call &call, Random &random) {
    for (const Kind kind : {kSum, kMean, kMax, kWeighted, kByTap, kShared, kOfWinners}) {
      const int32_t channels = RandomChannels(random, 1500);
      const int32_t rows = random.Int(0, channels < 50 ? 70 : 4);
      const int32_t in_rows = random.Int(1, 20);
      const Output out = RandomOutput(random, rows, channels);
      vlx_reduce_job job = {kind == kMean  ? VLX_REDUCE_MEAN
                            : kind == kMax ? VLX_REDUCE_MAX
                                           : VLX_REDUCE_SUM,
                            {in_rows},
                            call.Count(rows, out.capacity),
                            PutSegments(call, random, rows, in_rows),
                            call.Put(HardMatrix(random, in_rows, channels))};
      job.out = call.Put(out.matrix);
      job.epilogue = out.Put(call, job.out);
      const int64_t tap_starts[kTaps] = {4, 3, 2, 1, 0};
      const vlx_weight_view kernel = {call.Put(random.Floats(size_t{kTaps} * channels)),
                                      kTaps,
                                      1,
                                      channels,
                                      tap_starts,
                                      0,
                                      kTaps};
      const vlx_segments sharers = PutSegments(call, random, in_rows, 1);
      Ints winners(static_cast<size_t>(std::max(out.capacity, in_rows)) * channels);
      for (int32_t &winner : winners) winner = random.Int(-1, 3);
      if (kind != kWeighted) job.segments.weights = nullptr;
      if (kind == kByTap) job.kernel = &kernel;
      if (kind == kShared) job.shared_by = &sharers;
      if (kind == kOfWinners) job.only_winners = call.Put(winners);
      if (kind == kMax && random.OneIn(2)) job.winners = call.Put(winners);
      Check(call.backend().routes->reduce(call.queue(), &job));
      call.Note(call.Read(job.out, out.matrix));
      call.Note(job.winners, winners.size());
    }
  });
}

TEST(GpuRoutes, CornersHaveTheCpusBits) {
  ExpectTheCpusBits(10, [](Call &call, Random &random) {
    const int32_t points = random.Int(1, 100);
    const int32_t dims = random.Int(1, 4);
    Floats positions = random.Floats(size_t{100} * (1 + dims), -3, 40);
    for (float &value : positions)
      value = random.OneIn(20) ? random.Pick({NAN, 1e30F, 6.0F}) : value;
    vlx_corner_job job = {
        call.Count(points, 100),        call.Put(positions), dims, {1, 2, 3, 4}, {1, 2, 1, 4},
        random.OneIn(3) ? 1 : 1 << dims};
    job.coords = call.Put(Ints(positions.size() * job.corners));
    if (job.corners > 1) job.weights = call.Put(Floats(size_t{100} * job.corners));
    Check(call.backend().routes->corners(call.queue(), &job));
    const size_t used = static_cast<size_t>(points) * job.corners;
    call.Note(job.coords, used * (1 + dims));
    call.Note(job.weights, used);
    const Ints coords = call.Read(job.coords, positions.size() * job.corners);
    for (size_t at = used * (1 + dims); call.on_gpu() && at < coords.size(); at += 1 + dims)
      EXPECT_EQ(coords[at], -1);
  });
}

vlx_coord_set PutSet(Call &call, Random &random) {
  const int32_t rows = random.Pick({0, 1, 40, 600});
  const int32_t last_batch = random.Pick({0, 3, 5000});
  Ints coords;
  for (int32_t row = 0; row < rows; row++) {
    coords.insert(coords.end(), {random.Pick({last_batch / 3, last_batch / 2, last_batch}),
                                 random.Int(-20, 20), random.Int(-20, 20)});
  }
  vlx_coord_set set = {2, {1, 1}};
  Check(call.backend().coords->insert(call.queue(), call.Put(coords), {rows}, nullptr, nullptr,
                                      nullptr, &set));
  return set;
}

void NoteSet(Call &call, const vlx_coord_set &set) {
  call.Note(Ints{set.rows.capacity, set.caller_rows != nullptr});
  call.Note(set.cells, static_cast<size_t>(1 + set.dims) * set.rows.capacity);
}

TEST(GpuRoutes, SelectKeepsTheCpusRows) {
  ExpectTheCpusBits(60, [](Call &call, Random &random) {
    const vlx_coord_set source = PutSet(call, random);
    const int32_t rows = source.rows.capacity;
    const vlx_rows scores = call.Put(HardMatrix(random, rows, 1));
    vlx_selection selection = {scores.order,
                               nullptr,
                               scores.data,
                               scores.pitch,
                               random.Pick({-INFINITY, 0.0F, 0.5F}),
                               random.Pick({-1, 0, 1, 9, 100})};
    if (random.OneIn(4)) {
      std::vector<uint8_t> mask(rows);
      for (uint8_t &kept : mask) kept = random.Pick({0, 1, 128});
      selection = {scores.order, call.Put(mask), nullptr, 0, 0, -1};
    }
    vlx_coord_set set = {2, {1, 1}};
    Check(call.backend().coords->select(call.queue(), &source, &selection, &set));
    NoteSet(call, set);
  });
}

TEST(GpuRoutes, AScaleOfZeroMergesAsOnTheCpu) {
  ExpectTheCpusBits(15, [](Call &call, Random &random) {
    const vlx_coord_set source = PutSet(call, random);
    const vlx_projection projection = {&source, {0, 1}, {0, random.Pick({0, 0, 1})}};
    vlx_coord_set set = {2, {1, 1}};
    vlx_segments segments = {};
    Check(call.backend().coords->merge(call.queue(), &projection, 1, &set, &segments));
    NoteSet(call, set);
    NoteSegments(call, segments, set.rows.capacity);
  });
}

TEST(GpuRoutes, PointsAreListedAsOnTheCpu) {
  ExpectTheCpusBits(4, [](Call &call, Random &random) {
    constexpr size_t kRoom = 900;
    const vlx_grid_axis axis = {-0.7F, 0.1F, 0, 15};
    const vlx_grid grid = {3, true, random.OneIn(2), {axis, axis, axis}};
    vlx_point_sink sink = {kRoom, 0, {0}, call.Put(Ints(2 * kRoom)), call.Put(Floats(8 * kRoom))};
    for (const int32_t count : {300, 0, 41}) {
      Floats values = random.Floats(size_t{4} * 300);
      values[9] = NAN;
      vlx_points points = vlx_points_f32(call.Put(values), count, 4);
      points.origin[1] = random.Pick({0.0, 0.3});
      vlx_scan scan;
      Check(vlx_scan_resolve(&points, grid.dims, &scan));
      Check(call.backend().voxelize->list(call.queue(), &grid, &scan, &sink));
      sink.batch++;
    }
    EXPECT_EQ(sink.rows.capacity, 341);
    call.Note(sink.coords, 2 * kRoom);
    call.Note(sink.values, 8 * kRoom);
  });
}

}  // namespace
}  // namespace vlxtest::gpu
