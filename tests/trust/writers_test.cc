// A full disk or an interrupt, in each writer of the library and of the command line.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

#include "tests/trust/tours.h"

namespace {

// What the C library does to the writers. The linker leads their calls through the wrappers below.
struct {
  bool lacks_nameless_files = false;
  std::string failing_call;
  int error = 0;   // Of that call; or else
  int signal = 0;  // this arrives just before it.
} mishap;

bool Breaks(const char *call) {
  if (mishap.failing_call != call) return false;
  if (mishap.signal) raise(mishap.signal);
  errno = mishap.error;
  return mishap.error != 0;
}

}  // namespace

extern "C" {
decltype(open) __real_open;
decltype(fdopen) __real_fdopen;
decltype(rename) __real_rename;

int __wrap_open(const char *path, int flags, mode_t mode) {
  if (!mishap.lacks_nameless_files || (flags & O_TMPFILE) != O_TMPFILE) {
    return __real_open(path, flags, mode);
  }
  errno = EOPNOTSUPP;
  return -1;
}
FILE *__wrap_fdopen(int file, const char *mode) {
  return Breaks("fdopen") ? nullptr : __real_fdopen(file, mode);
}
// No test here needs to wait for the disk.
int __wrap_fsync(int /*file*/) { return Breaks("fsync") ? -1 : 0; }
int __wrap_rename(const char *from, const char *to) {
  return Breaks("rename") ? -1 : __real_rename(from, to);
}
}

namespace vlxtest {
namespace {

namespace fs = std::filesystem;

using Files = std::map<std::string, std::string>;

Files FilesIn(const std::string &folder) {
  Files files;
  for (const auto &entry : fs::directory_iterator(folder)) {
    files[entry.path().filename()] = ReadFile(entry.path());
  }
  return files;
}

std::string NewFolder() {
  std::string folder = TempPath("results-XXXXXX");
  if (!mkdtemp(folder.data())) throw std::runtime_error("cannot make " + folder);
  return folder + "/";
}

pid_t Start(const std::function<void()> &job) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child > 0) return child;
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGXFSZ}) std::signal(number, SIG_DFL);
  job();
  _exit(0);
}

// The exit status, or minus the signal.
int Finish(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

// Returns the limit before.
rlim_t LimitFiles(rlim_t bytes) {
  rlimit limit = {};
  getrlimit(RLIMIT_FSIZE, &limit);
  std::swap(limit.rlim_cur, bytes);
  setrlimit(RLIMIT_FSIZE, &limit);
  return bytes;
}

// Whether the file system has nameless files, and a name that picks the writer.
class EveryWriter : public testing::TestWithParam<std::tuple<bool, std::string>> {
 protected:
  EveryWriter() {
    mishap = {!std::get<0>(GetParam())};
    Builder builder;
    const vlx_weights seeded = {nullptr, nullptr, 0, true};
    const vlx_input input = {{"x", "y", "z"}, vlx_voxelizer_unbounded(3, 1)};
    Check(vlx_builder_create(context_, VLX_LAYOUT_SPCONV2, builder.out()));
    const vlx_value in = vlx_layer_input(builder, &input);
    vlx_builder_output(builder, "out", vlx_layer_linear(builder, in, "wide", 2000, true));
    Check(vlx_trainer_create(builder, &seeded, nullptr, trainer_.out()));
    Check(Write(path_));
    whole_ = FilesIn(folder_);
    WriteFile(path_, "older");
  }
  ~EveryWriter() override { mishap = {}; }

  vlx_status Write(const std::string &path) const {
    const vlx_tensor tensor = {"a", VLX_F32, 1, {8000}, values_.data()};
    const vlx_column column = {"a", VLX_F32, values_.data(), sizeof(float)};
    if (name_ == "a.bytes") return vlx_file_write(path.c_str(), values_.data(), 32000);
    if (name_ == "a.tensors") return vlx_tensor_file_write(path.c_str(), &tensor, 1, nullptr, 0);
    if (name_ == "a.weights") return vlx_trainer_save_weights(trainer_, path.c_str());
    if (name_ == "a.checkpoint") return vlx_trainer_save_checkpoint(trainer_, path.c_str());
    return vlx_columns_write(path.c_str(), &column, 1, 8000);
  }

  const std::string name_ = std::get<1>(GetParam());
  const std::string folder_ = NewFolder();
  const std::string path_ = folder_ + name_;
  const Files older_ = {{name_, "older"}};
  Files whole_;

 private:
  const Floats values_ = TourScan(1, 2000);
  const Context context_ = MakeContext(1);
  Trainer trainer_;
};

size_t OpenFiles() { return std::distance(fs::directory_iterator("/proc/self/fd"), {}); }

TEST_P(EveryWriter, AFailureLeavesOnlyTheOlderFile) {
  const size_t open_files = OpenFiles();
  const size_t bytes = whole_[name_].size();
  std::signal(SIGXFSZ, SIG_IGN);
  for (const size_t room : {size_t{0}, size_t{20}, bytes / 2, bytes - 1}) {
    const rlim_t before = LimitFiles(room);
    const vlx_status fresh = Write(folder_ + "new-" + name_);
    const vlx_status status = Write(path_);
    LimitFiles(before);
    EXPECT_EQ(fresh, VLX_ERROR_IO);
    EXPECT_FAILS(status, VLX_ERROR_IO, path_, "too large");
  }
  for (const auto &[call, error] :
       {std::pair{"fdopen", ENOMEM}, {"fsync", ENOSPC}, {"rename", EDQUOT}}) {
    mishap.failing_call = call;
    mishap.error = error;
    EXPECT_FAILS(Write(path_), error == ENOMEM ? VLX_ERROR_MEMORY : VLX_ERROR_IO, path_,
                 strerror(error));
  }
  mishap.failing_call.clear();
  EXPECT_TRUE(FilesIn(folder_) == older_);
  EXPECT_OK(Write(path_));
  EXPECT_TRUE(FilesIn(folder_) == whole_);

  const std::string full = NewFolder() + name_;
  fs::create_symlink("/dev/full", full);
  EXPECT_FAILS(Write(full), VLX_ERROR_IO, full, "No space");
  fs::remove(full);
  EXPECT_EQ(OpenFiles(), open_files);
}

TEST_P(EveryWriter, AnInterruptLeavesOneWholeFile) {
  for (const char *call : {"fdopen", "fsync", "rename"}) {
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGKILL}) {
      const bool named = mishap.lacks_nameless_files || call == std::string("rename");
      if (named && number == SIGKILL) continue;  // Nothing can hold that back.
      WriteFile(path_, "older");
      const pid_t child = Start([&] {
        mishap.failing_call = call;
        mishap.signal = number;
        Write(path_);
      });
      EXPECT_EQ(Finish(child), -number);
      EXPECT_TRUE(FilesIn(folder_) == (named ? whole_ : older_)) << call << ", signal " << number;
    }
  }
}

TEST_P(EveryWriter, LeavesAnotherWritersDraftAlone) {
  const std::string draft = ".voxlace-" + std::to_string(getpid()) + "-0.tmp";
  WriteFile(folder_ + draft, "another's");
  EXPECT_OK(Write(path_));
  whole_[draft] = "another's";
  EXPECT_TRUE(FilesIn(folder_) == whole_);
}

TEST_P(EveryWriter, ANewFileHasTheUsualMode) {
  fs::remove(path_);
  const mode_t before = umask(027);
  EXPECT_OK(Write(path_));
  umask(before);
  EXPECT_EQ(static_cast<int>(fs::status(path_).permissions()), 0640);
}

INSTANTIATE_TEST_SUITE_P(, EveryWriter,
                         testing::Combine(testing::Bool(),
                                          testing::Values("a.bytes", "a.tensors", "a.weights",
                                                          "a.checkpoint", "a.ply", "a.npy")));

class Command : public testing::Test {
 protected:
  Command() {
    WriteFile(inputs_ + "net.json", R"({"format": "voxlace-model", "version": 1,
      "layout": "minkowski", "input": {"fields": ["x", "y", "z", "i"], "voxel_size": 0.1},
      "layers": [{"op": "conv", "name": "a", "channels": 64, "size": 3}]})");
  }

  void WriteScan(int32_t points) const {
    const Floats scan = TourScan(1, points);
    Check(vlx_file_write((inputs_ + "scan.bin").c_str(), scan.data(), scan.size() * sizeof(float)));
  }

  // `before` and `arguments` go through the shell, in the folder of the inputs.
  pid_t Run(const std::string &before, const std::string &arguments) const {
    const std::string line =
        "cd " + inputs_ + "; " + before + " exec " + fs::absolute("cli/voxlace").string() +
        " run net.json --random-weights --threads 2 >/dev/null 2>errors " + arguments;
    // Without an environment, a build for coverage keeps its counts from the limit on files.
    return Start([&] { execle("/bin/sh", "sh", "-c", line.c_str(), nullptr, kNoEnvironment); });
  }
  testing::AssertionResult Said(const std::string &text) const {
    const std::string errors = ReadFile(inputs_ + "errors");
    return testing::AssertionResult(errors.find(text) != std::string::npos) << errors;
  }

  const std::string folder_ = NewFolder();

 private:
  static constexpr const char *kNoEnvironment[] = {nullptr};
  const std::string inputs_ = NewFolder();
};

TEST_F(Command, AFullDiskLeavesOnlyTheOlderResults) {
  WriteScan(1000);
  for (const std::string &result :
       {"-o " + folder_ + "a.safetensors", "--per-point -o " + folder_ + "a.ply",
        "--per-point -o " + folder_ + "a.npy", "--labels --per-point -o " + folder_ + "b.npy",
        "--png " + folder_ + "a.png"}) {
    ASSERT_EQ(Finish(Run("", "scan.bin " + result)), 0) << result;
    const Files older = FilesIn(folder_);
    EXPECT_EQ(Finish(Run("ulimit -f 2;", "scan.bin " + result)), 1) << result;
    EXPECT_TRUE(Said("File too large"));
    EXPECT_TRUE(FilesIn(folder_) == older) << result;
  }
}

TEST_F(Command, AReportThatFindsNoRoomIsAFailure) {
  WriteScan(10);
  for (const std::string options : {"--json", ""}) {
    EXPECT_EQ(Finish(Run("", "scan.bin >/dev/full " + options)), 1);
    EXPECT_TRUE(Said("No space left"));
  }
}

bool HasFileOpenIn(pid_t process, const std::string &folder) {
  std::error_code gone;
  const std::string files = "/proc/" + std::to_string(process) + "/fd/";
  for (int descriptor = 3; descriptor < 16; descriptor++) {
    const std::string file = fs::read_symlink(files + std::to_string(descriptor), gone);
    if (file.find(folder) == 0) return true;
  }
  return false;
}

TEST_F(Command, AnInterruptDuringAWriteLeavesOnlyWholeResults) {
  WriteScan(20000);
  std::string scans;
  std::string links;
  for (int i = 0; i < 50; i++) {
    scans += std::to_string(i) + ".bin ";
    links += "ln -sf scan.bin " + std::to_string(i) + ".bin;";
  }
  scans += "--per-point -o ";
  ASSERT_EQ(Finish(Run(links, "0.bin --per-point -o " + folder_ + "0.npy")), 0);
  const std::string whole = ReadFile(folder_ + "0.npy");
  for (const int number : {SIGINT, SIGTERM}) {
    const std::string folder = fs::canonical(NewFolder()).string() + "/";
    const pid_t child = Run("", scans + folder + "a.npy");
    siginfo_t ended = {};
    while (!HasFileOpenIn(child, folder) && ended.si_pid == 0) {
      waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT);
    }
    kill(child, number);
    EXPECT_EQ(Finish(child), -number);
    for (const auto &[name, bytes] : FilesIn(folder)) {
      EXPECT_TRUE(name[0] == 'a' && bytes == whole) << name;
    }
  }
}

}  // namespace
}  // namespace vlxtest
