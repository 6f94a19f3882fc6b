// The demo detector, and the programs that train and score it, run as a user runs them.
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <numeric>

#include "examples/train_detector/precision.h"
#include "tests/support/golden.h"

namespace vlxtest {
namespace {

constexpr char kModel[] = "models/demo_detector.json";
constexpr char kWeights[] = "models/demo_detector.safetensors";

struct Outcome {
  int status;
  std::string text;
};

// Kills the program once it has printed `last_words`, if there are any. One thread keeps it quick
// beside other tests.
Outcome Launch(const std::string &command, const std::string &last_words = "") {
  FILE *pipe = popen(
      ("echo $$; OMP_NUM_THREADS=1 exec examples/train_detector/" + command + " 2>&1").c_str(),
      "r");
  char line[1024];
  if (!pipe || !fgets(line, sizeof line, pipe)) throw std::runtime_error("cannot run " + command);
  const pid_t process = std::stoi(line);
  std::string text;
  while (fgets(line, sizeof line, pipe)) {
    text += line;
    if (!last_words.empty() && text.find(last_words) != std::string::npos) kill(process, SIGKILL);
  }
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, text};
}

std::string Train(const std::string &weights, const std::string &steps) {
  return std::string("train ") + kModel + " '" + weights + "' " + steps;
}

// The number after each `label`.
Floats NumbersAfter(const std::string &label, const std::string &text) {
  Floats numbers;
  for (size_t at = text.find(label); at != std::string::npos; at = text.find(label, at + 1)) {
    numbers.push_back(std::stof(text.substr(at + label.size())));
  }
  return numbers;
}

TEST(DemoDetector, FindsTheCarsOfUnseenStreets) {
  EXPECT_LT(std::filesystem::file_size(kWeights), 1000000U);
  const auto [status, text] = Launch(std::string("evaluate ") + kModel + " " + kWeights + " 5");
  ASSERT_EQ(status, 0) << text;
  EXPECT_GT(NumbersAfter(" of ", text).at(0), 80) << text;
  EXPECT_GT(NumbersAfter("average precision ", text).at(0), 0.9F) << text;
}

TEST(DemoDetector, FindsCarsInARealScan) {
  SKIP_WITHOUT_SHARED();
  const Floats boxes = Golden("networks/second_lite.kitti_000008_fov").ReadFloats("boxes");
  std::vector<street_car> cars(boxes.size() / 7, street_car{{}, 100});
  for (size_t i = 0; i < cars.size(); i++) std::copy_n(&boxes[7 * i], 7, cars[i].box);

  const Context context = MakeContext();
  Model model;
  Runner runner;
  ASSERT_OK(vlx_model_load(context, kModel, kWeights, model.out()));
  ASSERT_OK(vlx_runner_create(model, nullptr, runner.out()));
  const Floats scan = LoadScan("kitti_000008_fov.bin");
  vlx_result result;
  ASSERT_OK(vlx_runner_run(runner, vlx_points_f32(scan.data(), scan.size() / 4, 4), &result));
  tally total = {};
  EXPECT_OK(tally_scan(&total, context, cars.data(), cars.size(), &result.detections));
  std::free(total.verdicts);
  EXPECT_GE(total.found, 6);
  EXPECT_EQ(total.boxes, total.found);
}

TEST(Training, LowersTheLossAndResumesToTheSameBits) {
  const std::string whole = TempPath("whole.safetensors");
  const auto [status, text] = Launch(Train(whole, "40"));
  ASSERT_EQ(status, 0) << text;
  const Floats losses = NumbersAfter("heatmap loss ", text);
  ASSERT_EQ(losses.size(), 40U);
  EXPECT_LT(std::accumulate(losses.end() - 10, losses.end(), 0.0),
            0.8 * std::accumulate(losses.begin(), losses.begin() + 10, 0.0))
      << text;

  const std::string resumed = TempPath("resumed.safetensors");
  ASSERT_EQ(Launch(Train(resumed, "40"), "step 3 of").status, -1);
  ASSERT_FALSE(std::filesystem::exists(resumed));
  const Outcome rest = Launch(Train(resumed, "40"));
  ASSERT_EQ(rest.status, 0) << rest.text;
  EXPECT_GT(NumbersAfter("\nstep ", rest.text).at(0), 3) << rest.text;
  EXPECT_TRUE(ReadFile(resumed) == ReadFile(whole));
  EXPECT_FALSE(std::filesystem::exists(resumed + ".40.checkpoint"));
}

TEST(Training, ExplainsMistakes) {
  for (const char *steps : {"", "0", "-1", "1e3", "99999999999999999999"}) {
    EXPECT_EQ(Launch(Train(TempPath("unused"), steps)).status, 2) << steps;
  }
  const auto [status, text] = Launch("train absent.json unused 1");
  EXPECT_EQ(status, 1);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "absent.json", text);
}

TEST(AveragePrecision, FollowsItsDefinition) {
  const auto car = [](float x, int32_t points) {
    return street_car{{x, 0, 0, 4, 2, 1, 0}, points};
  };
  const street_car cars[] = {car(0, 20),  car(10, 20), car(20, 20),
                             car(30, 20), car(40, 19), car(60, 99)};
  // Right; a second box on that car; two cars that do not count; too far to be wrong; an IoU of
  // 0.45; and two that are right, with 0.54.
  const Floats places = {0, 0.1F, 40, 60, 70, 11.5F, 11.2F, 21.2F};
  const Floats scores = {8, 7, 6, 5, 4, 3, 2, 1};
  Floats boxes;
  for (const float x : places) boxes.insert(boxes.end(), {x, 0, 0, 4, 2, 1, 0});
  const vlx_detections found = {8, boxes.data(), scores.data()};
  tally total = {};
  EXPECT_OK(tally_scan(&total, MakeContext(), cars, 6, &found));
  EXPECT_EQ(total.cars, 4);
  EXPECT_EQ(total.boxes, 5);
  EXPECT_DOUBLE_EQ(average_precision(&total), (1 + 0.6 + 0.6) / 4);
  std::free(total.verdicts);
}

}  // namespace
}  // namespace vlxtest
