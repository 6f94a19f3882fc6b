// Runs the real program in an empty folder, and reads what it writes.
#ifndef VOXLACE_TESTS_CLI_PROGRAM_H
#define VOXLACE_TESTS_CLI_PROGRAM_H

#include <jansson.h>

#include <memory>

#include "tests/support/harness.h"

namespace vlxtest {

using Json = std::shared_ptr<json_t>;

// Follows a path such as "layers/1/pairs". These throw if there is no such value.
const json_t *At(const Json &root, const std::string &path);
double Number(const Json &root, const std::string &path);

testing::AssertionResult Holds(const std::string &text, const std::string &part);

// A mean place, in pixels.
struct Blot {
  int pixels = 0;
  double x = 0;
  double y = 0;
};

// The folder holds `models`, and `shared` if there is one. It also has tiny.json and its weights,
// tiny.safetensors: 1 m cells in [0, 16) x [0, 8) x [0, 2), and one layer that sums the fields
// "red" and "green" over blocks of 2 x 2 x 2 cells. scan.bin has three points for it.
class ProgramTest : public testing::Test {
 protected:
  explicit ProgramTest(const std::string &program = "cli/voxlace");

  // `arguments` goes through the shell. Returns the exit status.
  int Run(const std::string &arguments);
  // The program ends with `status`, and its standard error holds `cause`.
  testing::AssertionResult Refuses(const std::string &arguments, int status,
                                   const std::string &cause);
  // One for each line of the standard output.
  std::vector<Json> Reports() const;

  std::string Path(const std::string &name) const { return folder_ + "/" + name; }
  bool Exists(const std::string &name) const;
  void WriteBin(const std::string &name, const Floats &values) const;
  void WriteNpy(const std::string &name, int fields, const std::vector<double> &values) const;
  void WriteTinyWeights(const std::string &name, const std::string &prefix) const;

  TensorFile Open(const std::string &name) const;
  // Converted to float32.
  Floats Read(const std::string &name, const char *tensor) const;
  // The pixels of one colour, 0xRRGGBB, to the left of the legend.
  Blot FindColour(const std::string &name, uint32_t colour) const;

  const std::string tiny_ = "run tiny.json --weights tiny.safetensors ";
  std::string out_;
  std::string err_;

 private:
  std::string folder_;
  Context context_ = MakeContext();
};

}  // namespace vlxtest

#endif
