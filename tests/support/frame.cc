#include "tests/support/frame.h"

#include <cmath>

#include "tests/support/gapped_matrix.h"

namespace vlxtest {
namespace {

vlx_context_options Options(int32_t threads, vlx_isa isa) {
  vlx_context_options options = {};
  options.threads = threads;
  options.isa = isa;
  return options;
}

const float *OrNull(const Floats &values) { return values.empty() ? nullptr : values.data(); }

}  // namespace

vlx_key MakeKey(int32_t dims, const vlx_axes &tensor_stride, const char *id) {
  vlx_key key;
  Check(vlx_key_make(dims, PerAxis(tensor_stride, dims, 1).data(), id, &key));
  return key;
}

std::string KeyText(const vlx_key &key) {
  char text[VLX_KEY_TEXT_BYTES];
  return vlx_key_print(&key, text);
}

Frame::Frame(const vlx_context_options &options, const vlx_arena_options &arena)
    : context_(MakeContext(options)) {
  Check(vlx_manager_create(context_, &arena, manager_.out()));
}

Frame::Frame(int32_t threads, vlx_isa isa) : Frame(Options(threads, isa)) {}

vlx_key Frame::Insert(const Coords &coords, vlx_key key, const vlx_axes &spatial_shape) const {
  const DeviceArray<int32_t> rows(coords.values);
  const vlx_insert_options options = {spatial_shape};
  Check(vlx_insert_and_map(manager_, &key, rows.data(), coords.rows(),
                           spatial_shape.count ? &options : nullptr));
  return key;
}

Inserted Frame::InsertAndMap(const Coords &coords, vlx_key key) const {
  const DeviceArray<int32_t> rows(coords.values);
  const DeviceArray<int32_t> unique_map(coords.rows());
  const DeviceArray<int32_t> inverse_map(coords.rows());
  const vlx_insert_options options = {{}, unique_map.data(), inverse_map.data()};
  Check(vlx_insert_and_map(manager_, &key, rows.data(), coords.rows(), &options));
  return {key, Download(unique_map.data(), Describe(key).rows), inverse_map.Read()};
}

vlx_map_info Frame::Describe(const vlx_key &key) const {
  vlx_map_info info;
  Check(vlx_map_describe(manager_, &key, &info));
  return info;
}

Coords Frame::ReadCoords(const vlx_key &key) const {
  const DeviceArray<int32_t> coords(static_cast<size_t>(Describe(key).rows) * (1 + key.dims));
  Check(vlx_map_coords(manager_, &key, coords.data()));
  return {key.dims, coords.Read()};
}

Ints Frame::Find(const vlx_key &key, const Coords &queries) const {
  const DeviceArray<int32_t> coords(queries.values);
  const DeviceArray<int32_t> rows(queries.rows());
  Check(vlx_map_find(manager_, &key, coords.data(), queries.rows(), rows.data()));
  return rows.Read();
}

Ints Frame::BatchRows(const vlx_key &key, int32_t batch) const {
  int32_t count = 0;
  Check(vlx_map_batch_rows(manager_, &key, batch, nullptr, &count));
  const DeviceArray<int32_t> rows(count);
  Check(vlx_map_batch_rows(manager_, &key, batch, rows.data(), &count));
  return Download(rows.data(), count);
}

vlx_key Frame::Stride(const vlx_key &key, const vlx_axes &stride, bool *created) const {
  vlx_key out;
  Check(vlx_map_stride(manager_, &key, stride, &out, created));
  return out;
}

vlx_key Frame::Output(const vlx_key &in, const vlx_region &region, bool *created) const {
  vlx_key out;
  Check(vlx_region_output(manager_, &in, &region, &out, created));
  return out;
}

const vlx_kernel_map *Frame::KernelMap(const vlx_key &in, const vlx_key &out,
                                       const vlx_region &region) const {
  const vlx_kernel_map *kernel_map = nullptr;
  Check(vlx_kernel_map_get(manager_, &in, &out, &region, &kernel_map));
  return kernel_map;
}

vlx_kernel_map_info Describe(const vlx_kernel_map *kernel_map) {
  vlx_kernel_map_info info;
  Check(vlx_kernel_map_describe(kernel_map, &info));
  return info;
}

Pairs ReadPairs(const vlx_kernel_map *kernel_map) {
  const vlx_kernel_map_info info = Describe(kernel_map);
  const DeviceArray<int64_t> starts(info.taps + 1);
  const DeviceArray<int32_t> in_rows(info.pairs);
  const DeviceArray<int32_t> out_rows(info.pairs);
  Check(vlx_kernel_map_pairs(kernel_map, starts.data(), in_rows.data(), out_rows.data()));
  const std::vector<int64_t> wide_starts = starts.Read();
  return {Ints(wide_starts.begin(), wide_starts.end()), in_rows.Read(), out_rows.Read()};
}

Conv MakeConv(const vlx_context *context, const Layer &layer) {
  const vlx_conv_options options = {layer.dims,
                                    layer.region,
                                    layer.in_channels,
                                    layer.out_channels,
                                    layer.layout,
                                    OrNull(layer.kernel),
                                    OrNull(layer.bias),
                                    {OrNull(layer.mean), OrNull(layer.variance),
                                     OrNull(layer.norm_weight), OrNull(layer.norm_bias), layer.eps},
                                    layer.activation,
                                    layer.groups};
  Conv conv;
  Check(vlx_conv_create(context, &options, conv.out()));
  return conv;
}

Floats Convolve(const vlx_context *context, const Layer &layer, const vlx_kernel_map *kernel_map,
                const Floats &in, const Floats &residual, const Placement &placement) {
  const int32_t channels = layer.out_channels;
  const bool in_place = placement.residual_in_place && !residual.empty();
  const Floats blank(static_cast<size_t>(Describe(kernel_map).out_rows) * channels, NAN);
  const GappedMatrix input(in, layer.in_channels, placement.in_gap, NAN);
  const GappedMatrix addend(residual, channels, placement.residual_gap, NAN);
  const GappedMatrix output(in_place ? residual : blank, channels, placement.out_gap, kUnwritten);
  const vlx_matrix *residual_view = in_place ? output.view() : addend.view();
  Check(vlx_conv_run(MakeConv(context, layer), kernel_map, input.view(),
                     residual.empty() ? nullptr : residual_view, output.view()));
  EXPECT_SAME(input.Read(), in);
  EXPECT_SAME(addend.Read(), residual);
  return output.Read();
}

SparseTensor Convolve(const Frame &frame, const Layer &layer, const SparseTensor &in,
                      const Floats &residual) {
  const vlx_key out = frame.Output(in.key, layer.region);
  const vlx_kernel_map *kernel_map = frame.KernelMap(in.key, out, layer.region);
  return {out, Convolve(frame.context(), layer, kernel_map, in.features, residual)};
}

}  // namespace vlxtest
