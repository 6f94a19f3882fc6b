// Loading a model, and whole runs of the command line. Files are in the system's cache.
#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>

#include "bench/engine/workloads.h"

namespace vlxbench {
namespace {

namespace fs = std::filesystem;

// A model's files and a scan for it, in a folder that lasts as long as this object.
class Files {
 public:
  Files(const std::string &name, const std::string &input) : model("models/" + name + ".json") {
    const Scan points = LoadPoints(input);
    const vlx_weights random = RandomWeights();
    Trainer trainer;
    Check(vlx_trainer_create(LoadNetwork(SharedContext(), name, points.fields), &random, nullptr,
                             trainer.out()));
    if (!mkdtemp(folder_.data())) throw std::runtime_error("cannot make " + folder_);
    weights = folder_ + "/weights.safetensors";
    scan = folder_ + "/scan.bin";
    fields = std::to_string(points.fields);
    Check(vlx_trainer_save_weights(trainer, weights.c_str()));
    Check(vlx_file_write(scan.c_str(), points.values.data(), points.values.size() * sizeof(float)));
  }
  Files(const Files &) = delete;
  Files &operator=(const Files &) = delete;
  ~Files() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  std::string model;
  std::string weights;
  std::string scan;
  std::string fields;

 private:
  std::string folder_ = fs::temp_directory_path() / "voxlace-bench-XXXXXX";
};

// Returns the peak of its resident memory in MB, which is never less than what this process holds.
double RunCommand(std::vector<const char *> words) {
  const fs::path program = fs::read_symlink("/proc/self/exe").parent_path() / "../../cli/voxlace";
  words.insert(words.begin(), program.c_str());
  words.push_back(nullptr);
  const pid_t child = fork();  // With posix_spawn(), it would inherit this process's peak.
  if (child == 0) {
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    execv(words[0], const_cast<char *const *>(words.data()));
    _exit(127);
  }
  int status = -1;
  rusage usage = {};
  if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0) {
    throw std::runtime_error(program.string() + " failed");
  }
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

void FirstFrame(benchmark::State &state, const std::string &input, const std::string &name) {
  const Files files(name, input);
  malloc_trim(0);
  Time(state, [&] {
    state.counters["resident_MB"] =
        RunCommand({"run", files.model.c_str(), files.scan.c_str(), "--fields",
                    files.fields.c_str(), "--weights", files.weights.c_str()});
  });
}

void Load(benchmark::State &state, const std::string &input, const std::string &name) {
  const Files files(name, input);
  vlxtest::Model model;
  const auto load = [&] {
    Check(vlx_model_load(SharedContext(), files.model.c_str(), files.weights.c_str(), model.out()));
  };
  Time(state, load, [&] { model.reset(); });
  state.counters["weights_MB"] = static_cast<double>(fs::file_size(files.weights)) / 1e6;
}

[[maybe_unused]] const bool kRegistered = [] {
  Register("cli/version", [](benchmark::State &state) {
    malloc_trim(0);
    Time(state, [] { RunCommand({"--version"}); });
  });
  for (const std::string name : {"second_backbone", "minkunet34c"}) {
    Register("cli/run/" + name, {"kitti", "rings:10000"},
             [name](benchmark::State &state, const std::string &input) {
               FirstFrame(state, input, name);
             });
    Register(
        "load/" + name, {"rings:10000"},
        [name](benchmark::State &state, const std::string &input) { Load(state, input, name); });
  }
  return true;
}();

}  // namespace
}  // namespace vlxbench
