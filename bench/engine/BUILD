load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel:defs.bzl", "CXX_FLAGS")

FLAGS = CXX_FLAGS + ["-O1"]  # The work is in the library.

cc_library(
    name = "clock",
    srcs = ["clock.cc"],
    hdrs = ["clock.h"],
    copts = FLAGS,
    linkstatic = True,
    visibility = ["//bench:__subpackages__"],
    deps = [
        "//:voxlace",
        "//tests/support:inputs",
        "//third_party/benchmark",
    ],
)

# bazel run //bench/engine -- --benchmark_filter=^op/.*/kitti/
cc_binary(
    name = "engine",
    srcs = [
        "layers_bench.cc",
        "maps_bench.cc",
        "networks_bench.cc",
        "operators_bench.cc",
        "startup_bench.cc",
        "voxelize_bench.cc",
        "workloads.cc",
        "workloads.h",
    ],
    copts = FLAGS + ["-fopenmp"],
    data = [
        "//cli:voxlace",
        "//models",
    ],
    deps = [
        ":clock",
        "//bench/plain",
        "//third_party/openmp",
    ],
)
