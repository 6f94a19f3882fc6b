// The formats whose fields have names.
#include <liblzf/lzf.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/support/harness.h"

namespace vlxtest {
namespace {

using Values = std::vector<double>;
using Names = std::vector<const char *>;

template <typename T>
std::string Bytes(T value, bool big_endian = false) {
  std::string bytes(reinterpret_cast<const char *>(&value), sizeof value);
  if (big_endian) std::reverse(bytes.begin(), bytes.end());
  return bytes;
}

template <typename T>
void Put(std::string &file, size_t offset, T value) {
  file.replace(offset, sizeof value, Bytes(value));
}

std::string Xyz(float x, float y, float z) { return Bytes(x) + Bytes(y) + Bytes(z); }

std::string Ply(const std::string &format, const std::string &count, const std::string &more = "") {
  return "ply\nformat " + format + " 1.0\nelement vertex " + count +
         "\nproperty float x\nproperty float y\nproperty float z\n" + more + "end_header\n";
}

std::string Pcd(const std::string &count, const std::string &data,
                const std::string &fields = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\n") {
  return "# .PCD v0.7\nVERSION 0.7\n" + fields + "WIDTH " + count + "\nHEIGHT 1\nPOINTS " + count +
         "\nDATA " + data + "\n";
}

std::string Compressed(const std::string &block) {
  std::string packed(2 * block.size() + 64, 0);
  packed.resize(lzf_compress(block.data(), block.size(), packed.data(), packed.size()));
  return Bytes<uint32_t>(packed.size()) + Bytes<uint32_t>(block.size()) + packed;
}

// Two points at y = 6210000.1 and .2, with an intensity of 7, class 9 and 16-bit colours.
std::string Las(int minor, int format) {
  const uint16_t sizes[] = {20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67};
  const size_t colours[] = {0, 0, 20, 28, 0, 28, 0, 30, 30, 0, 30};
  std::string file(minor == 4 ? 375 : minor == 3 ? 235 : 227, 0);
  file.replace(0, 4, "LASF");
  Put<uint16_t>(file, 24, 1 + 256 * minor);
  Put<uint16_t>(file, 94, file.size());
  Put<uint32_t>(file, 96, file.size());
  Put<uint8_t>(file, 104, format);
  Put(file, 105, sizes[format]);
  Put<uint32_t>(file, minor == 4 ? 247 : 107, 2);
  for (size_t axis = 0; axis < 3; axis++) Put(file, 131 + 8 * axis, 0.1);
  Put(file, 163, 6210000.0);
  for (const int32_t y : {1, 2}) {
    std::string point(sizes[format], 0);
    Put(point, 4, y);
    Put<uint16_t>(point, 12, 7);
    Put<uint8_t>(point, 14, format < 6 ? 0xda : 0x32);  // The second of three returns.
    Put<uint8_t>(point, format < 6 ? 15 : 16, format < 6 ? 0xe9 : 9);
    if (colours[format]) point.replace(colours[format], 6, "\xff\xff\x00\x80\x01\x01", 6);
    file += point;
  }
  return file;
}

class FormatsTest : public testing::Test {
 protected:
  vlx_status Read(const std::string &name, const std::string &bytes, const Names &fields = {},
                  const char *map = nullptr) {
    const std::string path = TempPath(name);
    WriteFile(path, bytes);
    const vlx_cloud_request request = {fields.data(), static_cast<int32_t>(fields.size()), 0, map};
    return fields.empty() ? vlx_cloud_read(context_, path.c_str(), 0, cloud_.out())
                          : vlx_cloud_read_fields(context_, path.c_str(), &request, cloud_.out());
  }
  Values Get(const std::string &name, const std::string &bytes, const Names &fields = {},
             const char *map = nullptr) {
    Check(Read(name, bytes, fields, map));
    const vlx_points points = vlx_cloud_points(cloud_);
    Values values;
    for (int64_t i = 0; i < points.count; i++) {
      for (int32_t k = 0; k < points.field_count; k++) {
        values.push_back(vlx_points_value(&points, i, k));
      }
    }
    return values;
  }
  bool Notes(const char *text) const { return std::strstr(vlx_cloud_notes(cloud_), text); }

  const Names xyzi_ = {"x", "y", "z", "intensity"};
  const Names xyzrgb_ = {"x", "y", "z", "red", "green", "blue"};
  TestAllocator allocator_;
  Context context_ = MakeContext(allocator_.options());
  Cloud cloud_;
};

TEST_F(FormatsTest, PcdPaddingAndCountsPlaceTheFields) {
  const std::string row = Xyz(1, 2, 3) + "...." + Bytes(0.5F) + Bytes<uint16_t>(9) + "..........";
  const std::string fields =
      "FIELDS x y z _ intensity ring _\nSIZE 4 4 4 1 4 2 1\nTYPE F F F U F U U\n";
  EXPECT_EQ(Get("a.pcd", Pcd("2", "binary", fields + "COUNT 1 1 1 4 1 1 10\n") + row + row),
            (Values{1, 2, 3, 0.5, 9, 1, 2, 3, 0.5, 9}));
  EXPECT_EQ(Get("a.pcd", Pcd("1", "binary", fields + "COUNT 1 1 1 4 1 1 0\n") + row.substr(0, 22)),
            (Values{1, 2, 3, 0.5, 9}));
}

TEST_F(FormatsTest, CompressedPcdHasItsFieldsOneAfterAnother) {
  const std::string header =
      Pcd("2", "binary_compressed",
          "FIELDS x y z _ rgb n\nSIZE 4 4 4 1 4 1\nTYPE F F F U F U\nCOUNT 1 1 1 3 1 2\n");
  for (const char *padding : {"", "......"}) {
    const std::string block = Xyz(1, 4, 2) + Xyz(5, 3, 6) + padding + "\3\2\1.\6\5\4.\7\10\11\12";
    EXPECT_EQ(Get("a.pcd", header + Compressed(block)),
              (Values{1, 2, 3, 1, 2, 3, 7, 8, 4, 5, 6, 4, 5, 6, 9, 10}));
  }
}

TEST_F(FormatsTest, AHeaderEndsWhereItsFormatSays) {
  float data = 0;
  std::memcpy(&data, "DATA", sizeof data);
  EXPECT_EQ(Get("a.pcd", Pcd("1", "binary") + Xyz(data, 2, 3)), (Values{data, 2, 3}));
  const float newline = 0x1.000014p0F;
  ASSERT_EQ(Bytes(newline)[0], '\n');
  EXPECT_EQ(Get("a.ply", Ply("binary_little_endian", "1") + Xyz(newline, 2, 3)),
            (Values{newline, 2, 3}));
}

TEST_F(FormatsTest, PlyIsTheSameInEveryEncoding) {
  ForEachSeed(6, [&](Random &random) {
    const int count = random.Int(0, 12000);  // Up to several batches and buffers.
    Values expected;
    std::string bodies[] = {"7\n", "..", ".."};
    for (int i = 0; i < count; i++) {
      const Floats xy = random.Floats(2, -99, 99);
      const double z = 6e6 + i / 8.0;
      const auto level = static_cast<int16_t>(random.Int(-999, 999));
      expected.insert(expected.end(), {xy[0], xy[1], z, static_cast<double>(level)});
      char line[128];
      std::snprintf(line, sizeof line, "%d %.9g %.9g %.17g\r\n", level, xy[1], xy[0], z);
      bodies[0] += line;
      for (const bool big : {false, true}) {
        bodies[1 + big] +=
            Bytes(level, big) + Bytes(xy[1], big) + Bytes(xy[0], big) + Bytes(z, big);
      }
    }
    const std::string formats[] = {"ascii", "binary_little_endian", "binary_big_endian"};
    for (int i = 0; i < 3; i++) {
      const std::string header =
          "ply\nformat " + formats[i] +
          " 1.0\nelement camera 1\nproperty short a\nelement vertex " + std::to_string(count) +
          "\nproperty int16 scalar_Intensity\nproperty float y\nproperty float x\nproperty double "
          "z\n"
          "element face 0\nproperty list uchar int vertex_indices\nend_header\n";
      EXPECT_EQ(Get("a.PLY", header + bodies[i], xyzi_), expected) << formats[i];
    }
  });
}

TEST_F(FormatsTest, ReadsEveryVersionAndFormatOfLas) {
  for (int format = 0; format <= 10; format++) {
    const std::string file = Las(std::min(format, 4), format);
    EXPECT_EQ(Get("a.las", file, {"y", "intensity", "return_number", "number_of_returns", "label"}),
              (Values{6210000.1, 7, 2, 3, 9, 6210000.2, 7, 2, 3, 9}));
    if (format < 2 || format == 4 || format == 6 || format == 9) {
      EXPECT_FAILS(Read("a.las", file, xyzrgb_), VLX_ERROR_NOT_FOUND, "no field \"red\"");
    } else {
      EXPECT_EQ(Get("a.las", file, {"r", "g", "b"}), (Values{255, 128, 1, 255, 128, 1}));
    }
  }
  std::string packed = Las(2, 3);
  packed[104] = '\x83';
  for (const char *name : {"a.las", "a.laz"}) {
    EXPECT_FAILS(Read(name, packed), VLX_ERROR_UNSUPPORTED, name, "LAZ", "laszip");
  }
}

TEST_F(FormatsTest, MapCoordinatesKeepTheirVoxels) {
  const std::string text = "0 6210000.1 0\n0 6210000.2 0\n";
  for (const auto &[name, file] : {std::pair{"a.las", Las(4, 6)}, std::pair{"a.xyz", text},
                                   std::pair{"a.ply", Ply("ascii", "2") + text}}) {
    ASSERT_OK(Read(name, file, {"x", "y", "z"}));
    vlx_points points = vlx_cloud_points(cloud_);
    const vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(3, 0.05F);
    ASSERT_OK(vlx_points_choose_origin(&points, &voxelizer));
    EXPECT_EQ(Values(points.origin, points.origin + 3), (Values{0, 6210000, 0}));
    vlx_voxels voxels = {2};
    ASSERT_OK(vlx_voxelize(MakeCpuContext(), &voxelizer, &points, nullptr, &voxels));
    EXPECT_EQ(voxels.count, 2) << name;
  }
}

TEST_F(FormatsTest, AnOriginIgnoresStrayPoints) {
  ASSERT_OK(Read("a.xyz", "0 0 0\n512345 1 90\n512346 2 91\n512347 1e30 92\nnan 0 0\n"));
  vlx_points points = vlx_cloud_points(cloud_);
  const vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(3, 0.05F);
  ASSERT_OK(vlx_points_choose_origin(&points, &voxelizer));
  EXPECT_EQ(Values(points.origin, points.origin + 3), (Values{512300, 0, 0}));
}

TEST(Origin, IsAskedForAndChosenWhateverTheGaps) {
  const Context context = MakeCpuContext();
  const vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(2, 0.05F);
  const vlx_field fields[] = {{0, VLX_F64}, {8, VLX_F64}};
  Random random(1);
  for (const double gap : Values{0, NAN}) {
    // An organized cloud, of which two thirds and the whole first column are missing.
    Values values;
    for (int i = 0; i < 16 * 1024; i++) {
      const bool missing = i % 1024 == 0 || !random.OneIn(3);
      values.push_back(missing ? gap : random.Float(-9, 9));
      values.push_back(missing ? gap : 6210000.0 + random.Float(-9, 9));
    }
    vlx_points points = {values.data(), 16384, 16, 2, fields};
    vlx_voxels voxels = {16384};
    for (const double origin : {0.0, 1.0, 6e6}) {
      points.origin[1] = origin;
      EXPECT_FAILS(vlx_voxelize(context, &voxelizer, &points, nullptr, &voxels), VLX_ERROR_RANGE,
                   "on axis 1", "origin");
    }
    ASSERT_OK(vlx_points_choose_origin(&points, &voxelizer));
    EXPECT_EQ(Values(points.origin, points.origin + 2), (Values{0, 6210000}));
    ASSERT_OK(vlx_voxelize(context, &voxelizer, &points, nullptr, &voxels));
  }
}

TEST(Origin, IsNotAskedForStrayOrExactPositions) {
  const Context context = MakeCpuContext();
  const auto locate = [&](float min, const Values &positions) {
    const float size = 1;
    const float range[] = {min, min + 10};
    const vlx_voxelizer grid = vlx_voxelizer_grid(1, &size, range);
    const vlx_field field = {0, VLX_F64};
    const vlx_points points = {positions.data(), static_cast<int64_t>(positions.size()), 8, 1,
                               &field};
    Ints cells(positions.size());
    Check(vlx_voxelize_dynamic(context, &grid, &points, cells.data(), nullptr));
    return cells;
  };
  EXPECT_EQ(locate(0, {1e30, 1.5, NAN, 2.5}), (Ints{-1, 1, -1, 2}));
  EXPECT_EQ(locate(0, {1e30, 1.5}), (Ints{-1, 1}));
  EXPECT_EQ(locate(0, {6210000.5, 6210001}), (Ints{-1, -1}));
  EXPECT_EQ(locate(6210000, {6210000.1, 6210002.1}), (Ints{0, 2}));
  EXPECT_FAILS(STATUS_OF(locate(0, {6210000.1, 6210002.1})), VLX_ERROR_RANGE, "origin");
  Values organized(size_t{63} * 1024, 1.5);
  for (size_t i = 0; i < organized.size(); i += 64) organized[i] = 1e30;
  EXPECT_EQ(locate(0, organized).at(1), 1);
}

TEST_F(FormatsTest, TextSurvivesTheWaysThatItIsSaved) {
  for (const char *text : {
           "1.5 2 3 0.5\n4 5 6.5 1",
           "\357\273\2771.5,2,3,0.5\r\n\r\n4,5,6.5,1\r\n,,,\r\n",
           "X;Y;Z;Intensity\r1,5;2;3;0,5\r4;5;6,5;1\r",
           "My scan, 2024\n\n1.5, 2, 3, .5,\n# A comment\n4, 5, 6.5, 1,\n",
           "1,5\t2\t3\t0,5\n4\t5\t6,5\t1\n",
           "sep=,\n\"x\",\"y\",\"z\",\"i\"\n\"1,5\",2,3,\"0,5\"\n4,5,\"6,5\",1\n",
           "//X Y Z Scalar_Reflectance\n2\n  1.5   2 3 5e-1 \n4 5 6.5 1\n",
           ",kind,Northing,Easting,z [m],remission\n0,tree,2,1.5,3,0.5\n1,old car,5,4,6.5,1\n",
           "x [m] y [m] z [m] intensity\n1.5 2 3 0.5\n4 5 6.5 1\n",
           "1\n1.5 2 3 0.5\n1\n4 5 6.5 1\n",
           "x,y,z,i\n-,-,-,-\n1.5,2,3,0.5\n#Really? 2 more\n4,5,6.5,1\n",
           "# Columns: x y z intensity\n1.5 2 3 0.5\n4 5 6.5 1\n",
           "\tA b\tx\ty\tz\tc\ti\n0\told car\t1,5\t2\t3\t\t0,5\n1\t\t4\t5\t6,5\ta, b\t1\n",
           "x\t\ty\tz\ti\n1.5\t2\t\t3\t0.5\n4\t5\t6.5\t1\n",
           "x y z\ti\n1.5 2 3\t0.5\n4 5 6.5\t1\n",
       }) {
    EXPECT_EQ(Get("a.txt", text, xyzi_), (Values{1.5, 2, 3, 0.5, 4, 5, 6.5, 1})) << text;
  }
  EXPECT_EQ(Get("a.xyz", "My living room\n1 2 3\n"), (Values{1, 2, 3}));
  EXPECT_EQ(Get("a.csv", "x,y,z\n"), Values{});
  EXPECT_EQ(Get("a.pts", "1\n1 2 3 -9 4 5 6\n", xyzrgb_), (Values{1, 2, 3, 4, 5, 6}));
}

TEST_F(FormatsTest, DoubtfulTextGetsAMessage) {
  const std::pair<std::string, const char *> cases[] = {
      {"1 2 3\n4 5\n", "line 2 has 2 values"},
      {"1 2 3\n4 5 6 7\n", "line 2 has 4 values"},
      {"x,y,z\n1,5,2,5,3,5\n", "line 2 has 6 values"},
      {"# x y z in metres\n1 2 3\n", "line 1 names 5 columns"},
      {"x,y,z\n1,2,3\n#VALUE!,5,6\n", "line 3: \"#VALUE!\""},
      {"#N/A 2 3\n4 5 6\n", "line 1"},
      {"NA 2 3\n4 5 6\n", "line 1"},
      {"1 2.x 3\n4 5 6\n", "line 1"},
      {"1 2 3\n\n4 five 6\n", "line 3: \"five\""},
      {"1.234,5;2;3\n4;5;6\n", "line 1"},
      {"1,234;2.5;3\n", "thousands"},
      {"3\n1 2 3\n", "promises 3 points, but it has 1"},
      {"\xff\xfe"
       "1",
       "UTF-16"},
      {std::string("1 2 3\n\0", 7), "not text"},
      {"Dear reader\n", "no line of three numbers"},
  };
  for (const auto &[text, cause] : cases) {
    EXPECT_FAILS(Read("a.txt", text), VLX_ERROR_FORMAT, "a.txt", cause);
  }
  EXPECT_FAILS(Read("a.csv", "lat,lon,h\n1,2,3\n"), VLX_ERROR_NOT_FOUND, "no x, y, z", "lat, lon");
  EXPECT_FAILS(Read("a.xyz", "1 2 3\n", xyzi_), VLX_ERROR_NOT_FOUND, "no field \"intensity\"");
  EXPECT_FAILS(Read("a.xyz", "1 2 3 4 5 6\n", xyzi_), VLX_ERROR_NOT_FOUND, "column4");
  EXPECT_FAILS(Read("a.xyz", "1 2 3 0 0.6 0.8\n", xyzrgb_), VLX_ERROR_NOT_FOUND, "normals");
  ASSERT_OK(Read("a.csv", "x,y,z,i\n1,2,3,\n1,2,3,200\n", xyzi_));
  EXPECT_TRUE(Notes("not finite at 1 points") && Notes("runs from 200"));
}

TEST_F(FormatsTest, ColoursComeAsBytes) {
  const Values expected = {1, 2, 3, 255, 0, 51};
  for (const char *colour : {"255 0 51", "1 0 0.2", "65535 0 13107", "65280 0 13056"}) {
    EXPECT_EQ(Get("a.txt", std::string("x y z R G B\n1 2 3 ") + colour, xyzrgb_), expected);
  }
  const std::string fields = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F ";
  EXPECT_EQ(Get("a.pcd", Pcd("1", "ascii", fields + "U\n") + "1 2 3 4294901811", xyzrgb_),
            expected);
  EXPECT_EQ(Get("a.pcd", Pcd("1", "ascii", fields + "F\n") + "1 2 3 4210800", xyzrgb_),
            (Values{1, 2, 3, 128, 128, 224}));
  EXPECT_EQ(Get("a.ply", Ply("ascii", "1", "property uchar red\n") + "0 0 0 1", {"red"}),
            Values{1});
}

TEST_F(FormatsTest, AMapChoosesAndScalesSources) {
  const std::string text = "x,y,z,a-b,red,intensity\n1,2,3,8,65535,5\n";
  const Names fields = {"x", "intensity", "red", "time"};
  EXPECT_EQ(
      Get("a.csv", text, fields, "x=Y*-2e-0, intensity = a-b / 4 - 1,red=red/255-0.5,time=-3"),
      (Values{-4, 1, 0.5, -3}));
  EXPECT_FAILS(Read("a.csv", text, fields, "time=t"), VLX_ERROR_NOT_FOUND, "\"t\"");
  EXPECT_FAILS(Read("a.csv", text, fields, "tim=0"), VLX_ERROR_NOT_FOUND, "\"tim\"");
  for (const char *map : {"time", "time=0,time=1", "time=x/0", "time=nan"}) {
    EXPECT_FAILS(Read("a.csv", text, fields, map), VLX_ERROR_ARGUMENT, "map");
  }
}

TEST_F(FormatsTest, FalsePromisesAreRefusedBeforeMemoryIsTaken) {
  std::string las = Las(4, 6);
  Put<uint64_t>(las, 247, 1000000000);
  const std::string bomb = Bytes<uint32_t>(4) + Bytes<uint32_t>(1200000000) + "....";
  const std::pair<const char *, std::string> cases[] = {
      {"a.las", las},
      {"a.ply", Ply("ascii", "1000000000") + "1 2 3\n"},
      {"a.ply", Ply("ascii", "2") + "1.0000 2.0000 3.0000\n"},
      {"a.ply", Ply("binary_big_endian", "1000000000")},
      {"a.pcd", Pcd("1000000000", "binary")},
      {"a.pcd", Pcd("100000000", "binary_compressed") + bomb},
      {"a.pts", "1000000000\n1 2 3\n"},
  };
  for (const auto &[name, file] : cases) {
    EXPECT_FAILS(Read(name, file), VLX_ERROR_FORMAT, name, "promises");
  }
  std::string comments = "ply\n";
  while (comments.size() < 1100000) comments += "comment\n";
  const std::pair<const char *, std::string> too_large[] = {
      {"a.ply", Ply("ascii", "99999999999999999999999")},
      {"a.ply", comments},
      {"a.pcd", Pcd("1", "binary", "FIELDS x\nSIZE 4\nTYPE F\nCOUNT 4000000000\n")},
      {"a.xyz", std::string(70000, '1')},
  };
  for (const auto &[name, file] : too_large) {
    EXPECT_FAILS(Read(name, file), VLX_ERROR_RANGE, name, "limit");
  }
  EXPECT_FAILS(Read("a.pcd", Pcd("1", "ascii") + "1 2 3\n4 5 6\n"), VLX_ERROR_FORMAT, "more lines");
  EXPECT_LT(allocator_.peak_bytes(), 4 << 20);
}

TEST_F(FormatsTest, SmallFilesCannotAskForMuchMemory) {
  std::string narrow = "x,y,z";
  for (int i = 0; i < 61; i++) narrow += ",a";
  for (int i = 0; i < 20000; i++) narrow += "\n1,";
  EXPECT_FAILS(Read("a.csv", narrow), VLX_ERROR_FORMAT, "line 2 has 2 values");
  // Each copy makes 264 bytes, and the last is missing.
  std::string lzf("\0a", 2);
  for (int i = 1; i < 30000; i++) lzf.append("\xe0\xff\0", 3);
  const std::string sizes = Bytes<uint32_t>(lzf.size()) + Bytes<uint32_t>(264 * 30000);
  EXPECT_FAILS(Read("a.pcd", Pcd("660000", "binary_compressed") + sizes + lzf), VLX_ERROR_FORMAT,
               "promises 7920000 bytes, and makes 7919737");
  EXPECT_FAILS(Read("a.pcd", Pcd("2000000000", "binary_compressed") + sizes + lzf), VLX_ERROR_RANGE,
               "limit is 1073741824");
  EXPECT_FAILS(Read("a.ply", "ply" + std::string(1100000, '\n')), VLX_ERROR_RANGE, "blank lines");
  EXPECT_LT(allocator_.peak_bytes(), 2 << 20);
}

TEST_F(FormatsTest, ACountThatIsWrongLosesNoPointSilently) {
  const std::string no_faces = "element face 0\nproperty list uchar int vertex_indices\n";
  EXPECT_FAILS(Read("a.ply", Ply("ascii", "1", no_faces) + "1 2 3\n4 5 6\n"), VLX_ERROR_FORMAT,
               "more lines");
  ASSERT_OK(Read("a.ply", Ply("binary_little_endian", "1") + Xyz(1, 2, 3) + "\n"));
  EXPECT_FALSE(Notes("more data"));
  ASSERT_OK(Read("a.ply", Ply("binary_little_endian", "0") + Xyz(1, 2, 3)));
  EXPECT_TRUE(Notes("more data"));
  std::string las = Las(4, 6);
  const uint64_t end = las.size();
  las += std::string(60, 0);
  ASSERT_OK(Read("a.las", las));
  EXPECT_TRUE(Notes("more data"));
  Put(las, 235, end);  // Now those bytes are an extended record.
  Put<uint32_t>(las, 243, 1);
  ASSERT_OK(Read("a.las", las));
  EXPECT_FALSE(Notes("more data"));
  Put<uint64_t>(las, 247, 3);
  EXPECT_FAILS(Read("a.las", las), VLX_ERROR_FORMAT, "promises 3 points");
}

TEST_F(FormatsTest, SurvivesDamageAndRefusedMemory) {
  const std::pair<const char *, std::string> files[] = {
      {"a.las", Las(4, 8)},
      {"a.ply", Ply("ascii", "1") + "1 2 3\n"},
      {"a.ply", Ply("binary_big_endian", "1") + Xyz(1, 2, 3)},
      {"a.pcd", Pcd("9", "binary_compressed") + Compressed(std::string(108, 'a'))},
      {"a.csv", "Title\nx;y;z\n1\n\"1,5\";2;3\n"},
  };
  for (const auto &[name, file] : files) {
    ASSERT_OK(Read(name, file));
    const std::string path = TempPath(name);
    const int failures = FailEachAllocation([&](TestAllocator &allocator) {
      const Context context = MakeContext(allocator.options());
      Cloud cloud;
      Check(vlx_cloud_read(context, path.c_str(), 0, cloud.out()));
    });
    EXPECT_GE(failures, 4);
    Random random(1);
    for (int round = 0; round < 200; round++) {
      std::string damaged = file;
      const int place = random.Int(0, static_cast<int>(file.size()) - 1);
      damaged[place] = static_cast<char>(random.Bits());
      if (round % 4 == 0) damaged.resize(place);
      if (Read(name, damaged, round % 2 ? Names{} : Names{"z"}) != VLX_OK) {
        EXPECT_TRUE(std::strstr(vlx_last_error(), name)) << vlx_last_error();
      }
    }
  }
}

TEST_F(FormatsTest, WrittenColumnsReadBack) {
  const double xyz[] = {1, 6210000.1, 3, 4, 5, 6};
  const int32_t labels[] = {-1, 7};
  vlx_column columns[] = {{"x", VLX_F64, xyz, 24},
                          {"y", VLX_F64, xyz + 1, 24},
                          {"z", VLX_F64, xyz + 2, 24},
                          {"label", VLX_I32, labels, 4}};
  const std::string ply = TempPath("out.ply");
  const std::string npy = TempPath("out.npy");
  ASSERT_OK(vlx_columns_write(ply.c_str(), columns, 4, 2));
  ASSERT_OK(vlx_columns_write(npy.c_str(), columns, 3, 2));
  EXPECT_FAILS(vlx_columns_write(npy.c_str(), columns, 4, 2), VLX_ERROR_ARGUMENT, "column 3");
  columns[0].name = "x\nend_header";
  EXPECT_FAILS(vlx_columns_write(ply.c_str(), columns, 4, 2), VLX_ERROR_ARGUMENT, "name");
  EXPECT_EQ(Get("b.ply", ReadFile(ply)), (Values{1, 6210000.1, 3, -1, 4, 5, 6, 7}));
  EXPECT_EQ(Get("b.npy", ReadFile(npy)), Values(xyz, xyz + 6));
  EXPECT_TRUE(vlx_columns_wrote(ply.c_str()) && vlx_columns_wrote(npy.c_str()));
  WriteFile(ply, Ply("binary_little_endian", "0"));
  EXPECT_FALSE(vlx_columns_wrote(ply.c_str()));
}

}  // namespace
}  // namespace vlxtest
