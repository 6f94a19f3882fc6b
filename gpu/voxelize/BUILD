load("//gpu:defs.bzl", "gpu_library")

gpu_library(
    name = "voxelize",
    srcs = glob([
        "*.c",
        "*.cu",
    ]),
    hdrs = glob([
        "*.cuh",
        "*.h",
    ]),
    gpu_deps = ["//gpu:base"],
    deps = ["//voxelize"],
)
