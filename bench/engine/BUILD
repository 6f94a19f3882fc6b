load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel:defs.bzl", "CXX_FLAGS")

# bazel run //bench/engine -- --benchmark_filter=kitti
cc_binary(
    name = "engine",
    srcs = [
        "layers_bench.cc",
        "maps_bench.cc",
        "networks_bench.cc",
        "voxelize_bench.cc",
        "workloads.cc",
        "workloads.h",
    ],
    copts = CXX_FLAGS + ["-O1"],  # The work is in the library.
    data = ["//models"],
    deps = [
        "//:voxlace",
        "//bench/plain",
        "//tests/support:inputs",
        "//third_party/benchmark:benchmark_main",
    ],
)
