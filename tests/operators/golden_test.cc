// MinkowskiEngine's layers with their gradients.
#include "tests/support/golden.h"

#include "tests/operators/calls.h"

namespace vlxtest {
namespace {

// A golden's input, on its map.
class Case {
 public:
  explicit Case(const std::string &name)
      : golden("ops/me_" + name),
        in{golden.ReadFloats("in_feats"), static_cast<int32_t>(golden.Shape("in_feats")[1])} {
    const Coords coords = golden.ReadCoords("in_coords");
    const vlx_axes stride = golden.Axes("tensor_stride");
    key = golden.HasTensor("fine_coords")
              ? frame.Stride(frame.Insert(golden.ReadCoords("fine_coords")), stride)
              : frame.Insert(coords, MakeKey(coords.dims, stride));
    EXPECT_SAME(frame.ReadCoords(key).values, coords.values);
  }

  vlx_region ReadRegion() const {
    vlx_region region = golden.ReadRegion(VLX_RULE_MINKOWSKI);
    if (golden.LayerIs("Transpose")) region.direction = VLX_TRANSPOSED;
    region.expand = golden.LayerIs("Generative");
    return region;
  }

  void Expect(const char *name, const Floats &actual) const {
    EXPECT_LT(RelativeError(actual, golden.ReadFloats(name)), 1e-5) << name;
  }

  // Gives the output's gradient, in the rows of its map.
  Floats ExpectOutput(const vlx_key &out, const Floats &features) const {
    const auto channels = static_cast<int32_t>(golden.Shape("out_feats")[1]);
    const Coords coords = frame.ReadCoords(out);
    const Ints order = AscendingOrder(coords);
    EXPECT_SAME(Gather(coords, order).values, golden.ReadInts("out_coords"));
    Expect("out_feats", Gather(features, channels, order));
    return Gather(golden.ReadFloats("grad_out"), channels, AscendingOrder({0, order}));
  }

  void ExpectReduction(const vlx_key &out, const vlx_route *route) const {
    const vlx_reduction reduction = golden.LayerIs("Max")   ? VLX_REDUCE_MAX
                                    : golden.LayerIs("Avg") ? VLX_REDUCE_MEAN
                                                            : VLX_REDUCE_SUM;
    const Floats gradient = ExpectOutput(out, frame.Reduce(route, reduction, in));
    Expect("grad_in", frame.ReduceBackward(route, reduction, in, gradient));
  }

  const Golden golden;
  const OperatorFrame frame;
  const Features in;
  vlx_key key;
};

class MinkowskiGradients : public testing::Test {
  void SetUp() override { SKIP_WITHOUT_SHARED(); }
};

TEST_F(MinkowskiGradients, OfConvolutions) {
  for (const char *name :
       {"conv_k1", "conv_k3", "conv_k3_odd_channels", "conv_k5", "conv_k1_s2", "conv_k2_s2",
        "conv_k3_s2", "conv_k3_d2", "conv_mixed", "conv_4d", "transpose_k2_s2", "transpose_k3_s2",
        "generative_k2_s2", "generative_k3_s2", "channelwise_k3"}) {
    SCOPED_TRACE(name);
    const Case c(name);
    Layer layer = {c.key.dims, c.ReadRegion(), c.in.channels,
                   static_cast<int32_t>(c.golden.Shape("out_feats")[1]),
                   c.golden.ReadFloats("kernel")};
    if (c.golden.HasTensor("bias")) layer.bias = c.golden.ReadFloats("bias");
    if (c.golden.LayerIs("Channelwise")) layer.groups = c.in.channels;
    const vlx_key out = c.frame.Output(c.key, layer.region);
    const vlx_kernel_map *map = c.frame.KernelMap(c.key, out, layer.region);
    const Floats gradient = c.ExpectOutput(out, c.frame.ConvForward(layer, map, c.in.values));
    const Gradients gradients = c.frame.ConvBackward(layer, map, c.in.values, gradient);
    c.Expect("grad_in", gradients[0]);
    c.Expect("grad_kernel", gradients[1]);
    if (!layer.bias.empty()) c.Expect("grad_bias", gradients[2]);
  }
}

TEST_F(MinkowskiGradients, OfPooling) {
  for (const char *name : {"avg_pool_k2_s2", "avg_pool_k3", "max_pool_k2_s2", "max_pool_k3_s2",
                           "sum_pool_k3_s2", "unpool_k2_s2"}) {
    SCOPED_TRACE(name);
    const Case c(name);
    const vlx_key out = c.frame.Output(c.key, c.ReadRegion());
    c.ExpectReduction(out, c.frame.PoolRoute(c.key, out, c.ReadRegion()));
  }
}

TEST_F(MinkowskiGradients, OfGlobalPooling) {
  for (const char *name : {"global_avg_pool", "global_max_pool", "global_sum_pool"}) {
    SCOPED_TRACE(name);
    const Case c(name);
    vlx_key origin;
    const vlx_route *route = c.frame.GlobalRoute(c.key, &origin);
    c.ExpectReduction(origin, route);
  }
}

TEST_F(MinkowskiGradients, OfPruning) {
  const Case c("prune");
  const Floats keep = c.golden.ReadFloats("keep");
  const vlx_key out = c.frame.Prune(c.key, {keep.begin(), keep.end()});
  c.ExpectReduction(out, c.frame.Between(c.key, out));
}

TEST_F(MinkowskiGradients, OfAUnion) {
  const Case c("union");
  const vlx_key other = c.frame.Insert(c.golden.ReadCoords("other_coords"));
  const vlx_key out = c.frame.Union({c.key, other});
  const Features a = {c.in.values, c.in.channels, c.frame.Between(c.key, out)};
  const Features b = {c.golden.ReadFloats("other_feats"), a.channels, c.frame.Between(other, out)};
  const Floats gradient = c.ExpectOutput(out, c.frame.Combine(VLX_ADD, a, b));
  c.Expect("grad_in", c.frame.CombineBackward(VLX_ADD, a, b, gradient)[0]);
}

TEST(Minkowski, Interpolation) {
  SKIP_WITHOUT_SHARED();
  const Case c("interpolate");
  const vlx_route *route =
      c.frame.PointsRoute(c.key, c.golden.ReadFloats("query"), VLX_SAMPLE_LINEAR);
  c.Expect("out_feats", c.frame.Reduce(route, VLX_REDUCE_SUM, c.in));
}

}  // namespace
}  // namespace vlxtest
