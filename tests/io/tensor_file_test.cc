#include <dirent.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "tests/support/harness.h"

namespace vlxtest {
namespace {

std::string Safetensors(const std::string &header, const std::string &data) {
  const uint64_t length = header.size();
  return std::string(reinterpret_cast<const char *>(&length), sizeof length) + header + data;
}

class TensorFileTest : public testing::Test {
 protected:
  vlx_status Open() { return vlx_tensor_file_open(context_, path_.c_str(), file_.out()); }
  vlx_status Open(const std::string &bytes) {
    WriteFile(path_, bytes);
    return Open();
  }
  vlx_status Write(const std::vector<vlx_tensor> &tensors,
                   const std::vector<vlx_metadata> &metadata = {}) {
    return vlx_tensor_file_write(path_.c_str(), tensors.data(), static_cast<int>(tensors.size()),
                                 metadata.data(), static_cast<int>(metadata.size()));
  }
  Floats ReadFloats(const char *name) {
    Floats values(vlx_tensor_elements(vlx_tensor_file_find(file_, name)));
    Check(vlx_tensor_file_read(file_, name, VLX_F32, values.data()));
    return values;
  }

  const std::string path_ = TempPath("weights.safetensors");
  TestAllocator allocator_;
  Context context_ = MakeContext(allocator_.options());
  TensorFile file_;
};

TEST_F(TensorFileTest, WritesTheBytesOfTheSpecification) {
  const uint8_t mask[] = {1, 2, 3};
  const int32_t count = 0x64636261;
  ASSERT_OK(Write({{"mask", VLX_U8, 2, {1, 3}, mask}, {"n", VLX_I32, 0, {}, &count}},
                  {{"note", "\"é\"\n"}}));
  EXPECT_EQ(ReadFile(path_),
            Safetensors(R"({"__metadata__":{"note":"\"é\"\n"},)"
                        R"("n":{"dtype":"I32","shape":[],"data_offsets":[0,4]},)"
                        R"("mask":{"dtype":"U8","shape":[1,3],"data_offsets":[4,7]}}       )",
                        "abcd\1\2\3"));
}

TEST_F(TensorFileTest, ReadsBackWhatItWrote) {
  ForEachSeed(30, [&](Random &random) {
    const int count = random.Int(0, 6);
    const char *const names[] = {"a", "a.b", "b\\\"", "c", "d", "é"};
    std::vector<std::string> data(count);
    std::vector<vlx_tensor> tensors;
    for (const int i : random.Permutation(count)) {
      vlx_tensor tensor = {names[i], static_cast<vlx_dtype>(random.Int(0, VLX_U64))};
      tensor.rank = random.Int(0, 4);
      for (int axis = 0; axis < tensor.rank; axis++) tensor.shape[axis] = random.Int(0, 5);
      data[i].resize(vlx_tensor_elements(&tensor) * vlx_dtype_size(tensor.type));
      for (char &byte : data[i]) byte = static_cast<char>(random.Bits());
      tensor.data = data[i].data();
      tensors.push_back(tensor);
    }
    ASSERT_OK(Write(tensors, {{"k", "v"}}));
    ASSERT_OK(Open());
    EXPECT_STREQ(vlx_tensor_file_metadata(file_, "k"), "v");
    EXPECT_EQ(vlx_tensor_file_metadata(file_, "v"), nullptr);
    int32_t listed = -1;
    const vlx_tensor *list = vlx_tensor_file_list(file_, &listed);
    ASSERT_EQ(listed, count);
    for (int i = 0; i < count; i++) {
      std::string read(data[i].size(), '?');
      EXPECT_STREQ(list[i].name, names[i]);
      ASSERT_OK(vlx_tensor_file_read(file_, names[i], list[i].type, read.data()));
      EXPECT_EQ(read, data[i]);
    }
    for (const vlx_tensor &written : tensors) {
      const vlx_tensor *found = vlx_tensor_file_find(file_, written.name);
      EXPECT_EQ(found->type, written.type);
      EXPECT_EQ(found->rank, written.rank);
      EXPECT_EQ(std::memcmp(found->shape, written.shape, sizeof written.shape), 0);
    }
  });
}

TEST_F(TensorFileTest, ConvertsToFloat32) {
  const uint16_t halves[] = {0x3c00, 0xc100, 0x0001};
  const uint16_t brains[] = {0x3f80, 0xc020};
  const Floats many = Random(1).Floats(5001);
  const std::vector<double> wide(many.begin(), many.end());
  ASSERT_OK(Write({{"f16", VLX_F16, 1, {3}, halves},
                   {"bf16", VLX_BF16, 1, {2}, brains},
                   {"f64", VLX_F64, 1, {5001}, wide.data()}}));
  ASSERT_OK(Open());
  EXPECT_SAME(ReadFloats("f16"), Floats{1, -2.5, 0x1p-24});
  EXPECT_SAME(ReadFloats("bf16"), Floats{1, -2.5});
  EXPECT_SAME(ReadFloats("f64"), many);
  int32_t values[3];
  EXPECT_FAILS(vlx_tensor_file_read(file_, "f16", VLX_I32, values), VLX_ERROR_ARGUMENT, "F16");
  EXPECT_FAILS(vlx_tensor_file_read(file_, "f8", VLX_F32, values), VLX_ERROR_NOT_FOUND, path_,
               "\"f8\"");
}

TEST_F(TensorFileTest, OpensAroundADtypeThatItLacks) {
  ASSERT_OK(Open(Safetensors(R"({"q":{"dtype":"F8_E4M3","shape":[3],"data_offsets":[0,3]},
                                 "m":{"dtype":"BOOL","shape":[1],"data_offsets":[3,4]},
                                 "__metadata__":null})",
                             "abc\1")));
  EXPECT_EQ(vlx_tensor_file_find(file_, "m")->type, VLX_U8);
  EXPECT_SAME(ReadFloats("m"), Floats{1});
  EXPECT_EQ(vlx_dtype_size(vlx_tensor_file_find(file_, "q")->type), 0U);
  EXPECT_FAILS(STATUS_OF(ReadFloats("q")), VLX_ERROR_UNSUPPORTED, "\"q\"", "F8_E4M3");
}

TEST_F(TensorFileTest, NamesWhatIsWrongWithAHeader) {
  const auto tensor = [](const char *name, const char *shape, const char *offsets) {
    return std::string("\"") + name + R"(":{"dtype":"I16","shape":)" + shape +
           ",\"data_offsets\":" + offsets + "}";
  };
  const std::string first = tensor("a", "[2]", "[0,4]") + ",";
  const std::pair<std::string, const char *> cases[] = {
      {"\"a\":", "not valid JSON"},
      {first + tensor("a", "[2]", "[4,8]"), "duplicate"},
      {first + tensor("b", "[3]", "[2,8]"), "\"b\" overlaps"},
      {first + tensor("b", "[1]", "[6,8]"), "\"b\" follows unused"},
      {tensor("a", "[3]", "[0,6]"), "too long"},
      {tensor("a", "[5]", "[0,10]"), "cut short"},
      {tensor("a", "[3]", "[0,8]"), "do not fit"},
      {tensor("a", "[4]", "[-8,0]"), "do not fit"},
      {tensor("a", "[4]", "[0,8,8]"), "two data_offsets"},
      {tensor("a", "[-2,-2]", "[0,8]"), "shape"},
      {tensor("a", "[4.0]", "[0,8]"), "shape"},
      {tensor("a", "4", "[0,8]"), "shape"},
      {tensor("a", "[4611686018427387905,4]", "[0,8]"), "shape"},
      {R"("a":[])", "tensor \"a\""},
      {R"("__metadata__":{"epoch":3})", "\"epoch\" is not a string"},
      {R"("__metadata__":3)", "metadata"},
  };
  for (const auto &[entries, cause] : cases) {
    EXPECT_FAILS(Open(Safetensors("{" + entries + "}", "12345678")), VLX_ERROR_FORMAT, path_,
                 cause);
    EXPECT_EQ(file_.get(), nullptr);
  }
  const std::string deep = tensor("a", "[1,1,1,1,1,1,1,1,1,1,1,1,1]", "[0,2]");
  EXPECT_FAILS(Open(Safetensors("{" + deep + "}", "12")), VLX_ERROR_RANGE, "13 axes");
  EXPECT_FAILS(Open(std::string(8, '\xff') + "{}"), VLX_ERROR_RANGE, "limit");
}

TEST_F(TensorFileTest, APromisedHeaderTakesNoMemory) {
  const std::string start = Safetensors(std::string(1 << 20, '{'), "").substr(0, 20);
  EXPECT_FAILS(Open(start), VLX_ERROR_FORMAT, path_, "header of 1048576 bytes");
  EXPECT_LT(allocator_.peak_bytes(), 1 << 16);
}

TEST_F(TensorFileTest, AHeaderThatWouldTakeMuchMemoryIsRefusedUnparsed) {
  EXPECT_FAILS(Open(Safetensors("{\"a\":" + std::string(64, '['), "")), VLX_ERROR_RANGE, path_,
               "limit of 64");
  std::string objects;
  while (objects.size() < 400000) objects += "{},";
  EXPECT_FAILS(Open(Safetensors("{\"a\":[" + objects + "0]}", "")), VLX_ERROR_RANGE, path_,
               "limit of 200000 values");
  // In a string they are only text.
  const std::string note = "\\\"" + std::string(99, '[') + objects;
  ASSERT_OK(Write({}, {{"note", note.c_str()}}));
  ASSERT_OK(Open());
  EXPECT_EQ(vlx_tensor_file_metadata(file_, "note"), note);
}

TEST_F(TensorFileTest, WritesNoFileThatItCouldNotRead) {
  std::vector<std::string> names(200000 / 8);
  std::vector<vlx_tensor> tensors;
  for (std::string &name : names) {
    name = std::to_string(tensors.size());
    tensors.push_back({name.c_str(), VLX_F32, 2});
  }
  tensors.push_back({"one more", VLX_F32, 2});
  EXPECT_FAILS(Write(tensors), VLX_ERROR_RANGE, "limit of 200000 values");
  tensors.resize(names.size() - 1);
  ASSERT_OK(Write(tensors));
  EXPECT_EQ(Open(), VLX_OK);
}

TEST_F(TensorFileTest, ALongNameLeavesRoomForThePathAndTheCause) {
  const std::string entry = "{\"" + std::string(2000, 'n') + "\":0}";
  EXPECT_FAILS(Open(Safetensors(entry, "")), VLX_ERROR_FORMAT, path_, "needs a dtype");
  EXPECT_FAILS(Open(Safetensors("{\"__metadata__\":" + entry + "}", "")), VLX_ERROR_FORMAT, path_,
               "not a string");
  const std::string gap =
      entry.substr(0, 2004) + R"({"dtype":"U8","shape":[],"data_offsets":[1,2]}})";
  EXPECT_FAILS(Open(Safetensors(gap, "ab")), VLX_ERROR_FORMAT, path_, "follows unused");
}

TEST_F(TensorFileTest, AMessageQuotesNoControlCharacter) {
  EXPECT_FAILS(Open(Safetensors(R"({"\u001b[2J\n":0})", "")), VLX_ERROR_FORMAT, "\"?[2J?\"");
}

TEST_F(TensorFileTest, NamesOtherKindsOfFile) {
  EXPECT_FAILS(Open(""), VLX_ERROR_FORMAT, "not a safetensors file");
  EXPECT_FAILS(Open("PK\3\4 archive/data.pkl"), VLX_ERROR_FORMAT, "PyTorch");
  EXPECT_FAILS(Open("version https://git-lfs.github.com/spec/v1\n"), VLX_ERROR_FORMAT, "LFS");
  unlink(path_.c_str());
  EXPECT_FAILS(Open(), VLX_ERROR_IO, path_, "No such file");
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  EXPECT_FAILS(Open(), VLX_ERROR_IO, "not a regular file");
  unlink(path_.c_str());
}

TEST_F(TensorFileTest, RefusesEveryTruncation) {
  const float values[] = {1, 2};
  ASSERT_OK(Write({{"a", VLX_F32, 1, {2}, values}}));
  const std::string whole = ReadFile(path_);
  for (size_t size = 0; size < whole.size(); size++) {
    EXPECT_FAILS(Open(whole.substr(0, size)), VLX_ERROR_FORMAT, path_);
  }
  ASSERT_OK(Open(whole));
  ASSERT_EQ(truncate(path_.c_str(), 20), 0);
  EXPECT_FAILS(STATUS_OF(ReadFloats("a")), VLX_ERROR_FORMAT, "cut short");
}

TEST_F(TensorFileTest, HoldsOnlyTheHeaderAndSurvivesRefusedMemory) {
  const Floats values(100000);
  ASSERT_OK(Write({{"a", VLX_F32, 1, {100000}, values.data()}}));
  ASSERT_OK(Open());
  EXPECT_LT(allocator_.peak_bytes(), values.size());
  const int failures = FailEachAllocation([&](TestAllocator &allocator) {
    const Context context = MakeContext(allocator.options());
    TensorFile file;
    Check(vlx_tensor_file_open(context, path_.c_str(), file.out()));
  });
  EXPECT_GE(failures, 4);
}

TEST_F(TensorFileTest, ReadsAFileFromTheReferenceImplementation) {
  SKIP_WITHOUT_SHARED();
  const std::string path = SharedPath("models/second_backbone.safetensors");
  ASSERT_OK(vlx_tensor_file_open(context_, path.c_str(), file_.out()));
  const vlx_tensor *weight = vlx_tensor_file_find(file_, "conv_input.0.weight");
  ASSERT_NE(weight, nullptr);
  EXPECT_SAME(Ints(weight->shape, weight->shape + weight->rank), Ints{16, 3, 3, 3, 4});
  const Floats values = ReadFloats(weight->name);
  EXPECT_SAME(Floats{values.front(), values.back()}, Floats{-0.00072041963F, -0.05749304F});
}

TEST_F(TensorFileTest, ARefusedWriteKeepsTheOlderFile) {
  WriteFile(path_, "older");
  const float one = 1;
  const vlx_tensor good = {"a", VLX_F32, 0, {}, &one};
  EXPECT_FAILS(Write({good, good}), VLX_ERROR_ARGUMENT, path_, "twice");
  EXPECT_FAILS(Write({{"\xff", VLX_F32, 0, {}, &one}}), VLX_ERROR_ARGUMENT, "UTF-8");
  EXPECT_FAILS(Write({good}, {{"k", "\xff"}}), VLX_ERROR_ARGUMENT, "UTF-8");
  EXPECT_FAILS(Write({{"__metadata__", VLX_F32, 0, {}, &one}}), VLX_ERROR_ARGUMENT, "reserved");
  EXPECT_FAILS(Write({{"a", VLX_F32, 1, {-1}, &one}}), VLX_ERROR_ARGUMENT, "shape");
  EXPECT_FAILS(Write({{"a", VLX_F32, 1, {1}, nullptr}}), VLX_ERROR_ARGUMENT, "no data");
  EXPECT_EQ(ReadFile(path_), "older");
}

int CountEntries(const std::string &folder) {
  DIR *listing = opendir(folder.c_str());
  int count = -2;
  while (readdir(listing)) count++;
  closedir(listing);
  return count;
}

TEST(FileWrite, AFailureHalfWayLeavesOnlyTheOlderFile) {
  const std::string folder = TempPath("full");
  const std::string path = folder + "/result";
  mkdir(folder.c_str(), 0700);
  WriteFile(path, "older");
  const std::string large(100000, 'x');

  rlimit limit = {};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small = {1000, limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  const vlx_status status = vlx_file_write(path.c_str(), large.data(), large.size());
  setrlimit(RLIMIT_FSIZE, &limit);

  EXPECT_FAILS(status, VLX_ERROR_IO, path, "too large");
  EXPECT_EQ(ReadFile(path), "older");
  EXPECT_EQ(CountEntries(folder), 1);
  EXPECT_FAILS(vlx_file_write(folder.c_str(), "x", 1), VLX_ERROR_IO, "directory");
  EXPECT_FAILS(vlx_file_write((folder + "/a/b").c_str(), "x", 1), VLX_ERROR_IO, "No such");
}

TEST(FileWrite, SparesAFileThatIsReadOnly) {
  const std::string path = TempPath("read-only");
  WriteFile(path, "older");
  ASSERT_EQ(chmod(path.c_str(), 0444), 0);
  EXPECT_FAILS(vlx_file_write(path.c_str(), "new", 3), VLX_ERROR_IO, path, "denied");
  EXPECT_EQ(ReadFile(path), "older");
  unlink(path.c_str());
}

TEST(FileWrite, KeepsLinksModesAndPipes) {
  const std::string target = TempPath("target");
  const std::string link = TempPath("link");
  WriteFile(target, "older");
  chmod(target.c_str(), 0600);
  unlink(link.c_str());
  ASSERT_EQ(symlink("target", link.c_str()), 0);
  ASSERT_OK(vlx_file_write(link.c_str(), "new", 3));
  EXPECT_EQ(ReadFile(target), "new");
  struct stat facts = {};
  stat(target.c_str(), &facts);
  EXPECT_EQ(facts.st_mode & 0777, 0600U);

  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  ASSERT_OK(vlx_file_write(("/dev/fd/" + std::to_string(ends[1])).c_str(), "new", 3));
  close(ends[1]);
  char received[8] = {};
  EXPECT_EQ(read(ends[0], received, sizeof received), 3);
  EXPECT_STREQ(received, "new");
  close(ends[0]);
}

}  // namespace
}  // namespace vlxtest
