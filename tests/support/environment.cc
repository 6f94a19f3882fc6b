#include "tests/support/environment.h"

#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace vlxtest {
namespace {

std::string SharedDirectory() {
  const char *given = std::getenv("VLX_SHARED_DIR");
  if (given && *given) return given;
  // A runfile is a link into the real workspace.
  char *anchor = realpath("tests/support/BUILD", nullptr);
  const std::string file = anchor ? anchor : "tests/support/BUILD";
  std::free(anchor);
  return file.substr(0, file.rfind('/')) + "/../../../shared";
}

}  // namespace

bool Emulated() {
  const char *value = std::getenv("VLX_EMULATED");
  return value && std::strcmp(value, "1") == 0;
}

int Scaled(int native, int emulated) { return Emulated() ? emulated : native; }

bool HaveShared() { return access(SharedPath("golden").c_str(), R_OK) == 0; }

std::string SharedPath(const std::string &relative) { return SharedDirectory() + "/" + relative; }

std::vector<float> LoadScan(const std::string &name) {
  const std::string bytes = ReadFile(SharedPath("scans/" + name));
  std::vector<float> values(bytes.size() / sizeof(float));
  bytes.copy(reinterpret_cast<char *>(values.data()), values.size() * sizeof(float));
  return values;
}

std::string ReadFile(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

void WriteFile(const std::string &path, const std::string &bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes << std::flush)) throw std::runtime_error("cannot write " + path);
}

}  // namespace vlxtest
