#include "tests/support/golden.h"

#include <jansson.h>

namespace vlxtest {

Golden::Golden(const std::string &name) : context_(MakeContext()) {
  const std::string path = SharedPath("golden/" + name + ".safetensors");
  Check(vlx_tensor_file_open(context_, path.c_str(), file_.out()));
  parameters_.reset(json_loads(vlx_tensor_file_metadata(file_, "parameters"), 0, nullptr),
                    json_decref);
  if (!parameters_) throw std::runtime_error(path + " has no parameters");
  Opened().insert(name);
}

std::set<std::string> &Golden::Opened() {
  static std::set<std::string> names;
  return names;
}

bool Golden::HasTensor(const char *name) const { return vlx_tensor_file_find(file_, name); }

const vlx_tensor &Golden::Tensor(const char *name) const {
  if (!HasTensor(name)) throw std::runtime_error(std::string("no tensor ") + name);
  return *vlx_tensor_file_find(file_, name);
}

std::vector<int64_t> Golden::Shape(const char *name) const {
  const vlx_tensor &tensor = Tensor(name);
  return {tensor.shape, tensor.shape + tensor.rank};
}

Ints Golden::ReadInts(const char *name) const {
  Ints values(vlx_tensor_elements(&Tensor(name)));
  Check(vlx_tensor_file_read(file_, name, VLX_I32, values.data()));
  return values;
}

Floats Golden::ReadFloats(const char *name) const {
  Floats values(vlx_tensor_elements(&Tensor(name)));
  Check(vlx_tensor_file_read(file_, name, VLX_F32, values.data()));
  return values;
}

Coords Golden::ReadCoords(const char *name) const {
  return {static_cast<int32_t>(Shape(name)[1]) - 1, ReadInts(name)};
}

bool Golden::HasParameter(const char *name) const {
  return json_object_get(parameters_.get(), name);
}

const json_t *Golden::Parameter(const char *name) const {
  if (!HasParameter(name)) throw std::runtime_error(std::string("no parameter ") + name);
  return json_object_get(parameters_.get(), name);
}

std::string Golden::Text(const char *name) const { return json_string_value(Parameter(name)); }

double Golden::Number(const char *name) const { return json_number_value(Parameter(name)); }

Floats Golden::Numbers(const char *name) const {
  const json_t *list = Parameter(name);
  if (!json_is_array(list)) return {static_cast<float>(Number(name))};
  Floats values(json_array_size(list));
  for (size_t i = 0; i < values.size(); i++) {
    values[i] = static_cast<float>(json_number_value(json_array_get(list, i)));
  }
  return values;
}

vlx_axes Golden::Axes(const char *name) const {
  vlx_axes axes = {};
  if (!HasParameter(name)) return axes;
  for (const float value : Numbers(name)) axes.values[axes.count++] = static_cast<int32_t>(value);
  return axes;
}

vlx_region Golden::ReadRegion(vlx_rule rule) const {
  vlx_region region = {rule,           VLX_FORWARD,      Axes("kernel_size"),
                       Axes("stride"), Axes("dilation"), Axes("padding")};
  if (HasParameter("region") && Text("region") == "cross") region.shape = VLX_REGION_CROSS;
  return region;
}

bool Golden::LayerIs(const char *kind) const {
  return Text("layer").find(kind) != std::string::npos;
}

}  // namespace vlxtest
