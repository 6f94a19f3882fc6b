#include "tests/cli/program.h"

#include <png.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>

namespace vlxtest {
namespace {

constexpr unsigned kLegendWidth = 360;

constexpr char kTiny[] = R"({
  "format": "voxlace-model", "version": 1, "layout": "spconv2", "classes": ["left", "right"],
  "input": {"fields": ["x", "y", "z", "red", "green"], "features": ["red", "green"],
            "voxel_size": 1, "range": [0, 0, 0, 16, 8, 2]},
  "layers": [{"op": "conv", "name": "sum", "channels": 2, "size": 2, "stride": 2}]
})";

void Link(const std::string &target, const std::string &link) {
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(target.c_str(), nullptr),
                                                         std::free);
  if (!real || symlink(real.get(), link.c_str()) != 0) {
    throw std::runtime_error("cannot link to " + target);
  }
}

template <typename T>
std::string Bytes(const std::vector<T> &values) {
  const char *begin = reinterpret_cast<const char *>(values.data());
  return {begin, begin + values.size() * sizeof(T)};
}

}  // namespace

const json_t *At(const Json &root, const std::string &path) {
  const json_t *value = root.get();
  std::istringstream steps(path);
  for (std::string step; std::getline(steps, step, '/');) {
    value = json_is_array(value) ? json_array_get(value, std::stoi(step))
                                 : json_object_get(value, step.c_str());
  }
  if (!value) throw std::runtime_error("the report has no " + path);
  return value;
}

double Number(const Json &root, const std::string &path) {
  if (!json_is_number(At(root, path))) throw std::runtime_error(path + " is no number");
  return json_number_value(At(root, path));
}

testing::AssertionResult Holds(const std::string &text, const std::string &part) {
  return testing::AssertionResult(text.find(part) != std::string::npos)
         << "looked for \"" << part << "\" in:\n"
         << text;
}

ProgramTest::ProgramTest(const std::string &program) : folder_(TempPath("cli-XXXXXX")) {
  if (!mkdtemp(folder_.data())) throw std::runtime_error("cannot make " + folder_);
  Link(program, Path("voxlace"));
  Link("models", Path("models"));
  if (HaveShared()) Link(SharedPath(""), Path("shared"));
  WriteFile(Path("tiny.json"), kTiny);
  WriteTinyWeights("tiny.safetensors", "");
  WriteBin("scan.bin", {2.5, 6.5, 0.5, 3, 1, 3.5, 7.5, 1.5, 4, 1, 13.5, 1.5, 0.5, 1, 5});
}

int ProgramTest::Run(const std::string &arguments) {
  const int status =
      std::system(("cd '" + folder_ + "' && ./voxlace >stdout 2>stderr " + arguments).c_str());
  out_ = ReadFile(Path("stdout"));
  err_ = ReadFile(Path("stderr"));
  // A sanitizer's exit status could pass for one of the program's own.
  EXPECT_FALSE(Holds(err_, "Sanitizer") || Holds(err_, "runtime error")) << err_;
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

testing::AssertionResult ProgramTest::Refuses(const std::string &arguments, int status,
                                              const std::string &cause) {
  const int actual = Run(arguments);
  return testing::AssertionResult(actual == status && Holds(err_, cause))
         << "exit status " << actual << ": " << err_;
}

std::vector<Json> ProgramTest::Reports() const {
  std::vector<Json> reports;
  std::istringstream lines(out_);
  for (std::string line; std::getline(lines, line);) {
    reports.emplace_back(json_loads(line.c_str(), 0, nullptr), json_decref);
    if (!reports.back()) throw std::runtime_error("not JSON: " + line);
  }
  return reports;
}

bool ProgramTest::Exists(const std::string &name) const {
  return access(Path(name).c_str(), F_OK) == 0;
}

void ProgramTest::WriteBin(const std::string &name, const Floats &values) const {
  WriteFile(Path(name), Bytes(values));
}

void ProgramTest::WriteNpy(const std::string &name, int fields,
                           const std::vector<double> &values) const {
  const std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (" +
                             std::to_string(values.size() / fields) + ", " +
                             std::to_string(fields) + ")}\n";
  WriteFile(Path(name), std::string("\x93NUMPY\1") + '\0' + static_cast<char>(header.size()) +
                            '\0' + header + Bytes(values));
}

void ProgramTest::WriteTinyWeights(const std::string &name, const std::string &prefix) const {
  float kernel[2][8][2] = {};
  for (int tap = 0; tap < 8; tap++) kernel[0][tap][0] = kernel[1][tap][1] = 1;
  const std::string key = prefix + "sum.weight";
  const vlx_tensor tensor = {key.c_str(), VLX_F32, 5, {2, 2, 2, 2, 2}, kernel};
  Check(vlx_tensor_file_write(Path(name).c_str(), &tensor, 1, nullptr, 0));
}

TensorFile ProgramTest::Open(const std::string &name) const {
  TensorFile file;
  Check(vlx_tensor_file_open(context_, Path(name).c_str(), file.out()));
  return file;
}

Floats ProgramTest::Read(const std::string &name, const char *tensor) const {
  const TensorFile file = Open(name);
  const vlx_tensor *found = vlx_tensor_file_find(file, tensor);
  Floats values(found ? vlx_tensor_elements(found) : 0);
  Check(vlx_tensor_file_read(file, tensor, VLX_F32, values.data()));
  return values;
}

Blot ProgramTest::FindColour(const std::string &name, uint32_t colour) const {
  png_image image = {nullptr, PNG_IMAGE_VERSION};
  if (!png_image_begin_read_from_file(&image, Path(name).c_str())) {
    throw std::runtime_error(name + ": " + image.message);
  }
  image.format = PNG_FORMAT_BGRA;
  std::vector<uint32_t> pixels(size_t{image.width} * image.height);
  if (!png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr)) {
    throw std::runtime_error(name + ": " + image.message);
  }
  Blot blot;
  const uint32_t *row = pixels.data();
  for (unsigned y = 0; y < image.height; y++, row += image.width) {
    for (unsigned x = 0; x < image.width - kLegendWidth; x++) {
      if ((row[x] & 0xffffff) != colour) continue;
      blot.pixels++;
      blot.x += (x - blot.x) / blot.pixels;
      blot.y += (y - blot.y) / blot.pixels;
    }
  }
  return blot;
}

}  // namespace vlxtest
