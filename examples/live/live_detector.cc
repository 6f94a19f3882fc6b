// A detector fed at 10 Hz. Files of (x, y, z, intensity) rows stand in for the sensor.
//   live_detector MODEL.json WEIGHTS.safetensors SCAN.bin...
#include <voxlace/voxlace.h>

#include <chrono>
#include <cstdio>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPeriod{100};

// Your driver's point. voxlace reads it in place, whatever its padding and types.
struct Point {
  float x, y, z, intensity;
};
constexpr vlx_field kFields[] = {{offsetof(Point, x), VLX_F32},
                                 {offsetof(Point, y), VLX_F32},
                                 {offsetof(Point, z), VLX_F32},
                                 {offsetof(Point, intensity), VLX_F32}};

void Check(vlx_status status) {
  if (status != VLX_OK) throw std::runtime_error(vlx_last_error());
}

class Detector {
 public:
  Detector(const char *description, const char *weights) {
    vlx_context *context = nullptr;
    Check(vlx_context_create(nullptr, &context));
    context_.reset(context);
    vlx_model *model = nullptr;
    Check(vlx_model_load(context, description, weights, &model));
    model_.reset(model);
    if (!vlx_model_describe(model)->detects) throw std::runtime_error("this model makes no boxes");
    vlx_runner *runner = nullptr;
    Check(vlx_runner_create(model, nullptr, &runner));
    runner_.reset(runner);
  }

  // The boxes are valid until the next call. Only a scan that needs more memory than every earlier
  // one allocates.
  vlx_detections Detect(const std::vector<Point> &scan) {
    const vlx_points points = {scan.data(),   static_cast<int64_t>(scan.size()),
                               sizeof(Point), std::size(kFields),
                               kFields,       {}};
    vlx_result result;
    Check(vlx_runner_run(runner_.get(), points, &result));
    if (result.skipped_points) std::fputs("the scan has more than max_voxels voxels\n", stderr);
    return result.detections;
  }

  const char *ClassName(int32_t label) const {
    const vlx_model_info *info = vlx_model_describe(model_.get());
    return info->class_count ? info->class_names[label] : "object";
  }

 private:
  template <typename T>
  using Owner = std::unique_ptr<T, void (*)(T *)>;

  // Each outlives those below it.
  Owner<vlx_context> context_{nullptr, vlx_context_destroy};
  Owner<vlx_model> model_{nullptr, vlx_model_destroy};
  Owner<vlx_runner> runner_{nullptr, vlx_runner_destroy};
};

std::vector<Point> ReadScan(const std::string &path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<Point> scan;
  for (Point point; file.read(reinterpret_cast<char *>(&point), sizeof point);) {
    scan.push_back(point);
  }
  if (!file.eof() || file.gcount()) throw std::runtime_error("cannot read points from " + path);
  return scan;
}

void Print(const Detector &detector, const vlx_detections &found) {
  for (int64_t i = 0; i < found.count; i++) {
    const float *box = &found.boxes[7 * i];
    std::printf("  %s %.2f at (%.1f, %.1f, %.1f), %.1f x %.1f x %.1f m, yaw %.2f\n",
                detector.ClassName(found.labels[i]), found.scores[i], box[0], box[1], box[2],
                box[3], box[4], box[5], box[6]);
  }
}

}  // namespace

int main(int argc, char **argv) try {
  if (argc < 4) return std::fputs("usage: live_detector MODEL WEIGHTS SCAN.bin...\n", stderr), 2;
  Detector detector(argv[1], argv[2]);
  detector.Detect(ReadScan(argv[3]));  // Starts the threads and sizes the memory, off the clock.

  Clock::time_point arrival = Clock::now();
  for (int i = 3; i < argc; i++, arrival += kPeriod) {
    const std::vector<Point> scan = ReadScan(argv[i]);
    std::this_thread::sleep_until(arrival);
    const vlx_detections found = detector.Detect(scan);
    const std::chrono::duration<double, std::milli> latency = Clock::now() - arrival;
    std::printf("%s: %d boxes after %.1f ms%s\n", argv[i], found.count, latency.count(),
                latency > kPeriod ? ", late" : "");
    Print(detector, found);
  }
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
