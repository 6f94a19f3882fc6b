#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "tests/support/harness.h"

namespace vlxtest {
namespace {

std::string Npy(const std::string &header, const std::string &data, char version = 1) {
  const size_t length = header.size() + 1;
  return std::string("\x93NUMPY") + version + '\0' +
         std::string(reinterpret_cast<const char *>(&length), version == 1 ? 2 : 4) + header +
         '\n' + data;
}

std::string Header(const std::string &descr, const std::string &shape, bool fortran = false) {
  return "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }   ";
}

class CloudTest : public testing::Test {
 protected:
  vlx_status Read(const std::string &name, const std::string &bytes, int32_t fields = 0) {
    WriteFile(TempPath(name), bytes);
    return vlx_cloud_read(context_, TempPath(name).c_str(), fields, cloud_.out());
  }
  vlx_points points() const { return vlx_cloud_points(cloud_); }
  vlx_field Field(int index) const {
    return points().fields ? points().fields[index] : vlx_field{index * sizeof(float), VLX_F32};
  }
  std::string Value(int row, int index) const {
    return {static_cast<const char *>(points().data) + row * points().stride + Field(index).offset,
            vlx_dtype_size(Field(index).type)};
  }

  TestAllocator allocator_;
  Context context_ = MakeContext(allocator_.options());
  Cloud cloud_;
};

TEST_F(CloudTest, TheFieldCountOfABinIsGivenNeverGuessed) {
  const std::string bytes = std::string(76, '-') + "last";
  ASSERT_OK(Read("scan.bin", bytes, 4));
  EXPECT_EQ(points().count, 5);
  EXPECT_EQ(Value(4, 3), "last");
  ASSERT_OK(Read("scan.pcd.BIN", bytes, 5));
  EXPECT_EQ(points().count, 4);
  EXPECT_EQ(points().field_count, 5);
  EXPECT_EQ(Value(3, 4), "last");
  for (const int32_t fields : {-1, 0, VLX_MAX_FIELDS + 1}) {
    EXPECT_FAILS(Read("scan.bin", bytes, fields), VLX_ERROR_ARGUMENT, "scan.bin", "field count");
  }
}

TEST_F(CloudTest, NamesWhatIsWrongWithABin) {
  EXPECT_FAILS(Read("odd.bin", std::string(84, 0), 4), VLX_ERROR_FORMAT, "odd.bin", "84 bytes",
               "16-byte rows");
  EXPECT_EQ(cloud_.get(), nullptr);
  EXPECT_FAILS(Read("a.bin", "\x93NUMPY..........", 4), VLX_ERROR_FORMAT, ".npy");
  EXPECT_FAILS(Read("a.bin", "CCB2............", 4), VLX_ERROR_FORMAT, "CloudCompare");
  EXPECT_FAILS(Read("a.bin", "ply\nformat ascii", 4), VLX_ERROR_FORMAT, ".ply");
  EXPECT_FAILS(Read("a.e57", "", 4), VLX_ERROR_UNSUPPORTED, "a.e57", ".bin");
  EXPECT_FAILS(vlx_cloud_read(context_, testing::TempDir().c_str(), 4, cloud_.out()), VLX_ERROR_IO,
               "folder");

  const std::string huge = TempPath("huge.bin");
  WriteFile(huge, "");
  ASSERT_EQ(truncate(huge.c_str(), (VLX_MAX_ROWS + 1L) * 4), 0);
  EXPECT_FAILS(vlx_cloud_read(context_, huge.c_str(), 1, cloud_.out()), VLX_ERROR_RANGE, "limit");
  unlink(huge.c_str());
}

TEST_F(CloudTest, AFileMayHaveNoPoints) {
  ASSERT_OK(Read("empty.bin", "", 4));
  EXPECT_EQ(points().count, 0);
  ASSERT_OK(Read("empty.npy", Npy(Header("'<f4'", "(0, 4)", true), "")));
  EXPECT_EQ(points().count, 0);
  EXPECT_EQ(points().field_count, 4);
}

TEST_F(CloudTest, ReadsEveryTypeOrderAndVersionOfNpy) {
  const std::pair<const char *, vlx_dtype> types[] = {
      {"f2", VLX_F16}, {"f4", VLX_F32}, {"f8", VLX_F64}, {"i1", VLX_I8},
      {"i2", VLX_I16}, {"i4", VLX_I32}, {"i8", VLX_I64}, {"u1", VLX_U8},
      {"u2", VLX_U16}, {"u4", VLX_U32}, {"u8", VLX_U64}};
  ForEachSeed(150, [&](Random &random) {
    const auto [code, type] = types[random.Int(0, 10)];
    const size_t size = code[1] - '0';
    const char endian = size == 1 ? '|' : random.Pick({'<', '>'});
    const int rows = random.Int(1, 9);
    const int columns = random.Int(1, 7);
    const bool fortran = random.OneIn(2);
    std::string data(size * rows * columns, 0);
    for (char &byte : data) byte = static_cast<char>(random.Bits());
    const std::string header =
        Header(std::string("'") + endian + code + "'",
               "(" + std::to_string(rows) + ", " + std::to_string(columns) + ")", fortran);

    ASSERT_OK(Read("scan.npy", Npy(header, data, static_cast<char>(random.Int(1, 3))), 99));
    ASSERT_EQ(points().count, rows);
    ASSERT_EQ(points().field_count, columns);
    for (int row = 0; row < rows; row++) {
      for (int column = 0; column < columns; column++) {
        const int index = fortran ? column * rows + row : row * columns + column;
        std::string expected = data.substr(index * size, size);
        if (endian == '>') std::reverse(expected.begin(), expected.end());
        ASSERT_EQ(Field(column).type, type);
        ASSERT_LE(Field(column).offset + size, points().stride);
        ASSERT_EQ(Value(row, column), expected);
      }
    }
  });
}

TEST_F(CloudTest, ReadsNpyHeadersFromOtherWriters) {
  ASSERT_OK(Read("a.NPY", Npy(R"({"shape":(1L,2L,),"fortran_order":False,"descr":"i2"})", "abcd")));
  EXPECT_EQ(Value(0, 1), "cd");
  const vlx_points view = points();
  EXPECT_EQ(vlx_points_value(&view, 0, 1), 'c' + 256 * 'd');
  EXPECT_TRUE(std::isnan(vlx_points_value(&view, 0, 2)));
  EXPECT_TRUE(std::isnan(vlx_points_value(&view, 1, 0)));
}

TEST_F(CloudTest, NamesWhatIsWrongWithAnNpy) {
  const struct {
    std::string header;
    vlx_status status;
    const char *cause;
  } cases[] = {
      {Header("'<f4'", "(4,)"), VLX_ERROR_FORMAT, "1-dimensional"},
      {Header("'<f4'", "(1, 2, 2)"), VLX_ERROR_FORMAT, "3-dimensional"},
      {Header("'<f4'", "(3, 120000)"), VLX_ERROR_RANGE, "(3, 120000)"},
      {Header("'<f4'", "(2, 4)"), VLX_ERROR_FORMAT, "cut short"},
      {Header("'<f4'", "(1152921504606846977, 4)"), VLX_ERROR_FORMAT, "cut short"},
      {Header("'<f4'", "(1, 3)"), VLX_ERROR_FORMAT, "too long"},
      {Header("'<f4'", "(-1, 4)"), VLX_ERROR_FORMAT, "header"},
      {Header("'<c8'", "(1, 2)"), VLX_ERROR_UNSUPPORTED, "<c8"},
      {Header("'|O'", "(1, 2)"), VLX_ERROR_UNSUPPORTED, "type"},
      {Header("[('x', '<f4')]", "(4,)"), VLX_ERROR_UNSUPPORTED, "structured"},
      {"{'descr': '<f4', 'shape': (1, 4)}", VLX_ERROR_FORMAT, "fortran_order"},
      {"{'descr", VLX_ERROR_FORMAT, "header"},
      {std::string(20000, ' '), VLX_ERROR_RANGE, "limit"},
  };
  for (const auto &bad : cases) {
    EXPECT_FAILS(Read("bad.npy", Npy(bad.header, std::string(16, 0))), bad.status, "bad.npy",
                 bad.cause);
  }
  EXPECT_FAILS(Read("bad.npy", Npy("{}", "", 4)), VLX_ERROR_UNSUPPORTED, "4.0");
  const std::string whole = Npy(Header("'<f4'", "(1, 4)"), std::string(16, 0));
  for (size_t size = 0; size < whole.size(); size++) {
    EXPECT_FAILS(Read("bad.npy", whole.substr(0, size)), VLX_ERROR_FORMAT, "bad.npy");
  }
}

TEST_F(CloudTest, SurvivesRefusedMemory) {
  ASSERT_OK(Read("scan.npy", Npy(Header("'<i2'", "(2, 2)", true), "aabbccdd")));
  const int failures = FailEachAllocation([&](TestAllocator &allocator) {
    const Context context = MakeContext(allocator.options());
    Cloud cloud;
    Check(vlx_cloud_read(context, TempPath("scan.npy").c_str(), 0, cloud.out()));
  });
  EXPECT_GE(failures, 3);
}

}  // namespace
}  // namespace vlxtest
