// Named tensors, as a training framework would save them.
#ifndef VOXLACE_TESTS_NET_CHECKPOINT_H
#define VOXLACE_TESTS_NET_CHECKPOINT_H

#include <map>

#include "tests/support/frame.h"

namespace vlxtest {

class Checkpoint {
 public:
  struct Tensor {
    std::vector<int64_t> shape;
    Floats values;
  };

  // Under the names and shapes of the layer's layout. The norm must have all four arrays.
  void AddConv(const std::string &name, const Layer &layer);
  void AddNorm(const std::string &name, const Layer &layer);

  // Views that last until the next call. In a 16-bit type, the values must be exact and normal.
  vlx_weights InMemory(vlx_dtype type = VLX_F32, const std::string &prefix = "");
  vlx_weights InFile(vlx_dtype type = VLX_F32, const std::string &prefix = "");

  std::map<std::string, Tensor> tensors;

 private:
  std::map<std::string, std::string> encoded_;
  std::vector<vlx_tensor> views_;
  std::string prefix_;
  std::string path_;
};

}  // namespace vlxtest

#endif
