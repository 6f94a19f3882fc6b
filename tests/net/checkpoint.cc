#include "tests/net/checkpoint.h"

#include <algorithm>
#include <cstring>

namespace vlxtest {
namespace {

template <typename T>
void Append(std::string &bytes, T value) {
  bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
}

std::string Encode(const Floats &values, vlx_dtype type) {
  std::string bytes;
  for (const float value : values) {
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    if (type == VLX_F16) {
      const uint32_t magnitude = value == 0 ? 0 : ((bits & 0x7fffffff) - (112 << 23)) >> 13;
      Append(bytes, static_cast<uint16_t>((bits >> 16 & 0x8000) | magnitude));
    } else if (type == VLX_BF16) {
      Append(bytes, static_cast<uint16_t>(bits >> 16));
    } else if (type == VLX_F64) {
      Append(bytes, static_cast<double>(value));
    } else {
      Append(bytes, bits);
    }
  }
  return bytes;
}

}  // namespace

void Checkpoint::AddConv(const std::string &name, const Layer &layer) {
  const int64_t in = layer.in_channels;
  const int64_t out = layer.out_channels;
  const Ints size = PerAxis(layer.region.size, layer.dims, 1);
  std::vector<int64_t> shape(size.begin(), size.end());
  if (layer.layout == VLX_LAYOUT_SPCONV2) {
    shape.insert(shape.begin(), out);
    shape.push_back(in);
    tensors[name + ".weight"] = {shape, layer.kernel};
  } else if (layer.layout == VLX_LAYOUT_SPCONV1) {
    shape.insert(shape.end(), {in, out});
    tensors[name + ".weight"] = {shape, layer.kernel};
  } else {
    shape = {static_cast<int64_t>(layer.kernel.size()) / in / out, in, out};
    if (shape[0] == 1 && layer.region.stride.count == 0) shape = {in, out};
    tensors[name + ".kernel"] = {shape, layer.kernel};
  }
  shape = {out};
  if (layer.layout == VLX_LAYOUT_MINKOWSKI) shape = {1, out};
  if (!layer.bias.empty()) tensors[name + ".bias"] = {shape, layer.bias};
}

void Checkpoint::AddNorm(const std::string &name, const Layer &layer) {
  const std::string module = name + (layer.layout == VLX_LAYOUT_MINKOWSKI ? ".bn." : ".");
  tensors[module + "running_mean"] = {{layer.out_channels}, layer.mean};
  tensors[module + "running_var"] = {{layer.out_channels}, layer.variance};
  tensors[module + "weight"] = {{layer.out_channels}, layer.norm_weight};
  tensors[module + "bias"] = {{layer.out_channels}, layer.norm_bias};
  tensors[module + "num_batches_tracked"] = {{}, {1}};
}

vlx_weights Checkpoint::InMemory(vlx_dtype type, const std::string &prefix) {
  prefix_ = prefix;
  encoded_.clear();
  views_.clear();
  for (const auto &[name, tensor] : tensors) {
    const auto &[stored_name, bytes] =
        *encoded_.emplace(prefix + name, Encode(tensor.values, type)).first;
    vlx_tensor view = {stored_name.c_str(), type, static_cast<int32_t>(tensor.shape.size())};
    std::copy(tensor.shape.begin(), tensor.shape.end(), view.shape);
    view.data = bytes.data();
    views_.insert(views_.begin(), view);  // Nothing says that they must be sorted.
  }
  return {nullptr,
          views_.data(),
          static_cast<int32_t>(views_.size()),
          false,
          0,
          prefix_.empty() ? nullptr : prefix_.c_str()};
}

vlx_weights Checkpoint::InFile(vlx_dtype type, const std::string &prefix) {
  const vlx_weights memory = InMemory(type, prefix);
  path_ = TempPath("checkpoint.safetensors");
  Check(vlx_tensor_file_write(path_.c_str(), memory.tensors, memory.tensor_count, nullptr, 0));
  return {path_.c_str(), nullptr, 0, false, 0, memory.prefix};
}

}  // namespace vlxtest
