// The peers' answers in ../shared/golden. Every function throws if what it asks for is missing.
#ifndef VOXLACE_TESTS_SUPPORT_GOLDEN_H
#define VOXLACE_TESTS_SUPPORT_GOLDEN_H

#include <memory>
#include <set>

#include "tests/support/harness.h"

struct json_t;

namespace vlxtest {

class Golden {
 public:
  // `name` is such as "ops/me_conv_k3".
  explicit Golden(const std::string &name);
  // The names of all that this process has opened.
  static std::set<std::string> &Opened();

  bool HasTensor(const char *name) const;
  std::vector<int64_t> Shape(const char *name) const;
  Ints ReadInts(const char *name) const;
  Floats ReadFloats(const char *name) const;
  Coords ReadCoords(const char *name) const;

  // Entries of the file's `parameters`.
  bool HasParameter(const char *name) const;
  std::string Text(const char *name) const;
  double Number(const char *name) const;
  Floats Numbers(const char *name) const;      // A list, or one number.
  vlx_axes Axes(const char *name) const;       // The same; no values if there is no such entry.
  vlx_region ReadRegion(vlx_rule rule) const;  // Forward, whatever the layer.
  bool LayerIs(const char *kind) const;  // Whether that is part of the name of the layer's class.

 private:
  const vlx_tensor &Tensor(const char *name) const;
  const json_t *Parameter(const char *name) const;

  Context context_;
  TensorFile file_;
  std::shared_ptr<json_t> parameters_;
};

}  // namespace vlxtest

#endif
