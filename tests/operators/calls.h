// The feature operators from vectors to vectors, on any back end. A failed call throws a Failure.
// Each also checks that its inputs, and the gaps between rows, stay as they were.
#ifndef VOXLACE_TESTS_OPERATORS_CALLS_H
#define VOXLACE_TESTS_OPERATORS_CALLS_H

#include "tests/support/frame.h"

namespace vlxtest {

struct Features {
  Floats values;
  int32_t channels = 1;
  const vlx_route *route = nullptr;  // As an operand of Combine().

  int32_t rows() const { return static_cast<int32_t>(values.size() / channels); }
};

// As vlx_norm; an empty array stands for NULL.
struct Norm {
  vlx_norm_kind kind = VLX_NORM_BATCH;
  float eps = 1e-5F;
  Floats weight;
  Floats bias;
  Floats mean;
  Floats variance;
  bool training = false;
};

// Those of vlx_norm_gradients.
struct NormTotals {
  Floats weight;
  Floats bias;
  int64_t rows = 0;
};

// One for each differentiable argument, in their order.
using Gradients = std::vector<Floats>;

vlx_route_info Describe(const vlx_route *route);
const vlx_route *Reverse(const vlx_route *route);

class OperatorFrame : public Frame {
 public:
  using Frame::Frame;

  const vlx_route *PoolRoute(const vlx_key &in, const vlx_key &out, const vlx_region &region) const;
  const vlx_route *Between(const vlx_key &in, const vlx_key &out) const;
  const vlx_route *GlobalRoute(const vlx_key &in, vlx_key *origin = nullptr) const;
  const vlx_route *PointsRoute(const vlx_key &in, const Floats &points,
                               vlx_sampling sampling) const;
  const vlx_route *IndexRoute(const Ints &index, int32_t in_rows) const;

  vlx_key Prune(const vlx_key &key, const std::vector<uint8_t> &keep) const;
  vlx_key TopK(const vlx_key &key, const Floats &scores, int32_t k) const;
  vlx_key Union(const std::vector<vlx_key> &keys) const;

  Floats Reduce(const vlx_route *route, vlx_reduction reduction, const Features &in) const;
  Floats ReduceBackward(const vlx_route *route, vlx_reduction reduction, const Features &in,
                        const Floats &out_gradient) const;

  Floats Activate(vlx_activation activation, float alpha, const Features &in) const;
  Floats ActivateBackward(vlx_activation activation, float alpha, const Features &in,
                          const Floats &out_gradient) const;

  Floats Combine(vlx_arithmetic arithmetic, const Features &a, const Features &b) const;
  Gradients CombineBackward(vlx_arithmetic arithmetic, const Features &a, const Features &b,
                            const Floats &out_gradient) const;

  // Sets the norm's mean and variance.
  void Moments(const vlx_key *key, const Features &in, Norm &norm) const;
  Floats Normalize(const vlx_key *key, const Norm &norm, const Features &in) const;
  // Of the input and, but for an L2 norm, of the weight and the bias.
  Gradients NormalizeBackward(const vlx_key *key, const Norm &norm, const Features &in,
                              const Floats &out_gradient, const NormTotals &totals = {}) const;

  Floats ConvForward(const Layer &layer, const vlx_kernel_map *kernel_map, const Floats &in) const;
  // Of the input, the kernel and the bias.
  Gradients ConvBackward(const Layer &layer, const vlx_kernel_map *kernel_map, const Floats &in,
                         const Floats &out_gradient) const;

  float RunLoss(const Loss &loss, const Features &in, Floats *gradient = nullptr) const;

  int32_t gap = 0;          // The floats between the rows of inputs; results get twice that.
  bool in_place = false;    // A result overwrites an argument wherever that is allowed.
  bool one_by_one = false;  // Each gradient comes from a call that asks for no other.
};

}  // namespace vlxtest

#endif
