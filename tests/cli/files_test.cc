#include <cmath>

#include "tests/cli/program.h"

namespace vlxtest {
namespace {

class FilesTest : public ProgramTest {};

TEST_F(FilesTest, OtherProgramsFilesReadAsExpected) {
  SKIP_WITHOUT_SHARED();
  const Json all(json_load_file(SharedPath("formats/expected.json").c_str(), 0, nullptr),
                 json_decref);
  ASSERT_GT(json_object_size(all.get()), 20);
  const char *name = nullptr;
  json_t *expected = nullptr;
  json_object_foreach(all.get(), name, expected) {
    const std::string info = std::string("info --json shared/formats/") + name;
    if (const json_t *error = json_object_get(expected, "error")) {
      EXPECT_TRUE(Refuses(info, 1, json_string_value(error)));
      continue;
    }
    ASSERT_EQ(Run(info), 0) << err_;
    const Json report = Reports().at(0);
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach(expected, key, value) {
      EXPECT_TRUE(json_equal(At(report, key), value)) << key << " in " << out_;
    }
  }
}

TEST_F(FilesTest, InfoDescribesCloudsWeightsAndModels) {
  ASSERT_EQ(Run("info tiny.json tiny.safetensors scan.bin absent.ply --fields 5 --json"), 1);
  const std::vector<Json> reports = Reports();
  EXPECT_STREQ(json_string_value(At(reports.at(0), "fields/3")), "red");
  EXPECT_EQ(Number(reports.at(0), "range/3"), 16);
  EXPECT_EQ(Number(reports.at(0), "parameters"), Number(reports.at(1), "values"));
  EXPECT_EQ(Number(reports.at(2), "max/0"), 13.5);
  EXPECT_TRUE(Holds(json_string_value(At(reports.at(3), "error")), "absent.ply"));
  ASSERT_EQ(Run("info tiny.json tiny.safetensors"), 0) << err_;
  EXPECT_TRUE(Holds(out_, "x, y, z, red, green"));
  EXPECT_TRUE(Holds(out_, "sum.weight: float32 ["));
  EXPECT_TRUE(Refuses("info scan.bin", 1, "--fields"));
}

TEST_F(FilesTest, FieldsArePickedByName) {
  ASSERT_EQ(Run(tiny_ + "scan.bin -o clean"), 0) << err_;
  WriteFile(Path("a.csv"), "G;X;Y;Z;a\n1;2,5;6,5;0,5;3\n1;3,5;7,5;1,5;4\n5;13,5;1,5;0,5;1\n");
  EXPECT_TRUE(Refuses(tiny_ + "a.csv", 1, "no field \"red\""));
  EXPECT_TRUE(
      Holds(err_, "--map takes a list of FIELD=SOURCE, for the fields x, y, z, red, green"));
  ASSERT_EQ(Run(tiny_ + "a.csv --map red=a --map green=g -o named"), 0) << err_;
  EXPECT_EQ(ReadFile(Path("named")), ReadFile(Path("clean")));
  EXPECT_TRUE(Refuses(tiny_ + "a.csv --origin 1,x", 2, "--origin"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin --origin 1,2", 1, "3 axes"));
}

TEST_F(FilesTest, PointsWithGapsAreCounted) {
  WriteBin("gaps.bin", {1, 1, 1, 1, NAN, 2, 2, 1, 1, INFINITY, 3, 1, 1, 1, 1});
  ASSERT_EQ(Run(tiny_ + "gaps.bin"), 0) << err_;
  EXPECT_TRUE(Holds(out_, "in 1 voxels; 2 points out of range or not finite"));
}

TEST_F(FilesTest, AFileTakesTheListOfFieldsThatItFills) {
  WriteFile(Path("lists.json"), R"({"format": "voxlace-model", "version": 1, "layout": "minkowski",
    "input": {"fields": [["x", "y", "z", "red", "green"], ["x", "y", "z", "intensity"]], "voxel_size": 1},
    "layers": []})");
  WriteFile(Path("a.csv"), "x,y,z,ring,time,reflectance\n1,2,3,4,5,0.5\n");
  ASSERT_EQ(Run("run lists.json a.csv --random-weights -o out"), 0) << err_;
  EXPECT_EQ(Read("out", "features"), (Floats{1, 2, 3, 0.5}));
}

TEST_F(FilesTest, ResultsOfAMapAreInItsCoordinates) {
  WriteFile(
      Path("map.csv"),
      "x,y,z,r,g\n500002.51,6210006.5,0.5,3,1\n500013.5,6210001.5,0.5,1,5\n500099,6210000,0,1,1\n");
  ASSERT_EQ(Run(tiny_ + "map.csv --json -o out"), 0) << err_;
  EXPECT_EQ(Number(Reports().at(0), "origin/1"), 6210000);
  EXPECT_EQ(Read("out", "origin"), (Floats{500000, 6210000, 0}));
  EXPECT_STREQ(vlx_tensor_file_metadata(Open("out"), "voxlace_result"), "2");

  for (int round = 0; round < 2; round++) {
    ASSERT_EQ(Run(tiny_ + "map.csv --per-point -o out.ply"), 0) << err_;
    ASSERT_EQ(Run(tiny_ + "map.csv --per-point -o out.npy"), 0) << err_;
  }
  const Context context = MakeContext();
  Cloud cloud;
  ASSERT_OK(vlx_cloud_read(context, Path("out.ply").c_str(), 0, cloud.out()));
  vlx_points points = vlx_cloud_points(cloud);
  EXPECT_EQ(vlx_points_value(&points, 0, 0), 500002.51);
  EXPECT_STREQ(vlx_cloud_field_name(cloud, 6), "label");
  for (int i = 0; i < 3; i++) EXPECT_EQ(vlx_points_value(&points, i, 6), i < 2 ? i : -1);
  ASSERT_OK(vlx_cloud_read(context, Path("out.npy").c_str(), 0, cloud.out()));
  points = vlx_cloud_points(cloud);
  const auto *values = static_cast<const float *>(points.data);
  EXPECT_EQ(Floats(values, values + points.count * points.field_count), (Floats{3, 1, 1, 5, 0, 0}));
}

TEST_F(FilesTest, AMapThatFloat32HasSpoiltGetsANote) {
  WriteBin("map.bin", {2.5, -6210000, 0.5, 3, 1, 3.5, -6210007, 0.5, 4, 1});
  ASSERT_EQ(Run(tiny_ + "map.bin"), 0) << err_;
  EXPECT_TRUE(Holds(err_, "map.bin: y is stored as float32, in steps of 0.5 or more"));
  WriteBin("stray.bin", {2.5, 6.5, 0.5, 3, 1, 3.5, 6210007, 0.5, 4, 1});
  WriteBin("stray_first.bin", {3.5, 6210007, 0.5, 4, 1, 2.5, 6.5, 0.5, 3, 1});
  WriteNpy("map.npy", 5, {2.5, 6210000, 0.5, 3, 1});
  ASSERT_EQ(Run(tiny_ + "stray.bin stray_first.bin map.npy"), 0) << err_;
  EXPECT_FALSE(Holds(err_, "float32")) << err_;
}

TEST_F(FilesTest, BoxesGetTheOriginBack) {
  const std::string run = "run models/second_lite.json --random-weights --json ";
  std::string near;
  std::string far;
  for (int i = 0; i < 40; i++) {
    near += std::to_string(10 + i / 8.0) + " 2 0 0.5\n";
    far += std::to_string(600010 + i / 8.0) + " 2 0 0.5\n";
  }
  WriteFile(Path("near.xyz"), near);
  WriteFile(Path("far.xyz"), far);
  ASSERT_EQ(Run(run + "near.xyz far.xyz -o out"), 0) << err_;
  const std::vector<Json> reports = Reports();
  EXPECT_NEAR(Number(reports.at(1), "boxes/0/box/0"),
              Number(reports.at(0), "boxes/0/box/0") + 600000, 1e-6);
  EXPECT_EQ(vlx_tensor_file_find(Open("out/far.safetensors"), "boxes")->type, VLX_F64);
  EXPECT_EQ(vlx_tensor_file_find(Open("out/near.safetensors"), "boxes")->type, VLX_F32);
}

TEST_F(FilesTest, AResultNeverReplacesAScan) {
  WriteNpy("other.npy", 3, {1, 2, 3});
  WriteFile(Path("room.ply"), "ply\n");
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin --per-point -o other.npy", 2, "no result"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin --per-point -o room.ply", 2, "no result"));
  EXPECT_TRUE(
      Refuses(tiny_ + "scan.bin --per-point -o tile.las", 2, "with --per-point, not tile.las"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin -o new.ply", 2, "--per-point"));
}

TEST_F(FilesTest, ADescriptionSurvivesWindowsEditors) {
  std::string saved = "\xef\xbb\xbf\r\n";
  for (const char letter : ReadFile(Path("tiny.json"))) {
    saved += letter == '\n' ? "\r\n" : std::string(1, letter);
  }
  WriteFile(Path("tiny.json"), saved);
  EXPECT_EQ(Run(tiny_ + "scan.bin"), 0) << err_;
  WriteFile(Path("tiny.json"), "\xff\xfe{");
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin", 1, "UTF-16"));
}

}  // namespace
}  // namespace vlxtest
