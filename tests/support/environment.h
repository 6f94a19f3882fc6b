// Where a test runs, and the files that it can reach.
#ifndef VOXLACE_TESTS_SUPPORT_ENVIRONMENT_H
#define VOXLACE_TESTS_SUPPORT_ENVIRONMENT_H

#include <string>
#include <vector>

namespace vlxtest {

// Whether VLX_EMULATED is 1, as under qemu.
bool Emulated();
// A size or a count of iterations: `native`, or `emulated` under an emulator.
int Scaled(int native, int emulated);

// The shared data is in VLX_SHARED_DIR, or else in ../shared beside the workspace.
bool HaveShared();
std::string SharedPath(const std::string &relative);

// The float32 values of a file in ../shared/scans, such as "kitti_000001.bin".
std::vector<float> LoadScan(const std::string &name);

// These throw std::runtime_error on failure.
std::string ReadFile(const std::string &path);
void WriteFile(const std::string &path, const std::string &bytes);

}  // namespace vlxtest

#endif
