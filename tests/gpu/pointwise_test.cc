// The GPU's primitives that go by element, row or column, against the CPU's bits.
#include "tests/gpu/operands.h"

namespace vlxtest::gpu {
namespace {

TEST(GpuPointwise, TransformHasTheCpusBits) {
  ExpectTheCpusBits(60, [](Call &call, Random &random) {
    const int32_t rows = random.Int(0, 40);
    const int32_t channels = RandomChannels(random, 1100);
    Output out = RandomOutput(random, rows, channels);
    Matrix in = RandomMatrix(random, rows, channels);
    for (Matrix *matrix : {&in, &out.residual}) {
      for (int32_t &row : matrix->order) row = random.OneIn(4) ? -1 : row;
      for (float &value : matrix->values) value = random.Pick({value, value, -0.0F, NAN});
    }
    if (random.OneIn(5)) in.pitch = 0;
    const vlx_rows from = call.Put(in);
    const vlx_rows to = call.Put(out.matrix);
    const vlx_epilogue epilogue = out.Put(call, to);
    Check(
        call.ops().transform(call.queue(), call.Count(rows, out.capacity), &from, &epilogue, &to));
    call.Note(call.Read(to, out.matrix));
  });
}

TEST(GpuPointwise, ComposeHasTheCpusBits) {
  ExpectTheCpusBits(20, [](Call &call, Random &random) {
    const int32_t rows = random.Int(0, 300);
    const vlx_rows from = call.Put(RandomMatrix(random, rows, 5));
    std::vector<vlx_feature_formula> formulas(random.Pick({1, 4, 7, VLX_MAX_FIELDS}));
    for (vlx_feature_formula &formula : formulas) formula = {random.Int(-1, 4), random.Int(-1, 4)};
    const Output out = PlainOutput(random, rows, static_cast<int32_t>(formulas.size()));
    const vlx_rows to = call.Put(out.matrix);
    Check(call.ops().compose(call.queue(), call.Count(rows, out.capacity), &from, formulas.data(),
                             &to));
    call.Note(call.Read(to, out.matrix));
  });
}

// A matrix, one repeated row, zeros, or rows by an index.
vlx_source PutSource(Call &call, Random &random, int32_t rows, int32_t channels) {
  Matrix matrix = HardMatrix(random, rows, channels);
  if (random.OneIn(6)) matrix.pitch = 0;
  if (random.OneIn(12)) matrix = {channels};
  vlx_source source = {call.Put(matrix), {}, rows};
  if (!random.OneIn(4)) return source;
  Ints members(rows);
  for (int32_t &member : members) member = random.Int(-1, rows - 1);
  source.through = {nullptr, 1, rows, call.Put(members)};
  return source;
}

TEST(GpuPointwise, EachFunctionOfElementsHasTheCpusBits) {
#define SOURCES_OF(name, sources) sources,
  constexpr int kSources[] = {VLX_ELEMENT_FUNCTIONS(SOURCES_OF)};
  ExpectTheCpusBits(8, [&](Call &call, Random &random) {
    for (size_t function = 0; function < std::size(kSources); function++) {
      const int32_t channels = RandomChannels(random, 2500);
      const Output out = PlainOutput(random, random.Int(0, 4000 / channels), channels);
      vlx_element_job job = {static_cast<vlx_element_function>(function),
                             call.Count(out.rows, out.capacity)};
      for (float &constant : job.constants) constant = random.Float(0.1F, 2);
      for (int i = 0; i < kSources[function]; i++)
        job.sources[i] = PutSource(call, random, out.rows, channels);
      job.out = call.Put(out.matrix);
      if (kSources[function] > 0 && random.OneIn(4)) job.sources[0] = {job.out};
      Check(call.backend().pointwise->by_element(call.queue(), &job));
      call.Note(call.Read(job.out, out.matrix));
    }
  });
}

void NoteRows(Call &call, Random &random, vlx_row_function function) {
  const int32_t channels = RandomChannels(random, 300);
  const int32_t rows = random.Int(1, 40);
  const Output out = PlainOutput(random, rows, channels);
  vlx_row_job job = {function, call.Count(rows, out.capacity), random.Pick({1e-5F, 3.0F})};
  job.out = call.Put(out.matrix);
  job.in = random.OneIn(3) ? job.out : call.Put(HardMatrix(random, rows, channels));
  if (function == VLX_ROW_CROSS_ENTROPY_GRADIENT) {
    Ints labels(rows);
    for (int32_t &label : labels) label = random.Int(-1, channels - 1);
    job.labels = call.Put(labels);
    job.losses = call.Put(Floats(out.capacity, 7));
  } else if (function == VLX_ROW_SOFTMAX_GRADIENT || function == VLX_ROW_LAYER_NORM_GRADIENT ||
             function == VLX_ROW_L2_NORM_GRADIENT) {
    job.gradient = call.Put(HardMatrix(random, rows, channels));
  }
  if (function == VLX_ROW_LAYER_NORM || function == VLX_ROW_LAYER_NORM_GRADIENT) {
    if (random.OneIn(2)) job.weight = call.Put(random.Floats(channels));
    if (random.OneIn(2)) job.bias = call.Put(random.Floats(channels));
  }
  Check(call.backend().pointwise->by_row(call.queue(), &job));
  call.Note(call.Read(job.out, out.matrix));
  call.Note(job.losses, out.capacity);
}

TEST(GpuPointwise, EachFunctionOfRowsHasTheCpusBits) {
  ExpectTheCpusBits(15, [](Call &call, Random &random) {
#define NOTE_ROWS(name) NoteRows(call, random, VLX_ROW_##name);
    VLX_ROW_FUNCTIONS(NOTE_ROWS)
  });
}

TEST(GpuPointwise, EachFunctionOfColumnsHasTheCpusBits) {
  ExpectTheCpusBits(60, [](Call &call, Random &random) {
    const int32_t channels = random.Pick({1, 5, 32, random.OneIn(4) ? 300 : 17});
    const int32_t groups = random.Pick({0, 1, 1, 1, 2, 5});
    Ints starts = {0};
    for (int32_t group = 0; group < groups; group++)
      starts.push_back(starts.back() + random.Pick({0, 1, 9, 255, 256, 257, 800}));
    const int32_t rows = starts.back();
    vlx_column_job job = {
        random.Pick({VLX_COLUMN_SUM, VLX_COLUMN_MOMENTS, VLX_COLUMN_PRODUCTS, VLX_COLUMN_MAX}),
        call.Count(rows, rows + random.Pick({0, 600})),
        {1}};
    if (groups != 1 || random.OneIn(2)) {
      job.groups = call.Count(groups, groups + random.Int(0, 2));
      job.starts = call.Put(starts);
    }
    const Floats before(size_t{7} * channels, 7);
    job.a = call.Put(HardMatrix(random, rows, channels));
    job.sums[0] = call.Put(before);
    if (job.function == VLX_COLUMN_MAX) {
      job.winners = call.Put(Ints(before.size(), 7));
    } else {
      for (float **result : {&job.sums[1], &job.means[0], &job.means[1]})
        *result = call.Put(before);
    }
    if (job.function == VLX_COLUMN_PRODUCTS) {
      job.b = call.Put(RandomMatrix(random, rows, channels));
      if (random.OneIn(2)) job.centres = call.Put(random.Floats(before.size()));
    }
    Check(call.backend().pointwise->by_column(call.queue(), &job));
    for (const float *result : {job.sums[0], job.sums[1], job.means[0], job.means[1]})
      call.Note(result, before.size());
    call.Note(job.winners, before.size());
  });
}

}  // namespace
}  // namespace vlxtest::gpu
