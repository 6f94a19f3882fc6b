load("//gpu:defs.bzl", "gpu_library")

gpu_library(
    name = "coords",
    srcs = glob(["*.cu"]),
    hdrs = glob(["*.cuh"]),
    gpu_deps = ["//gpu:base"],
    deps = ["//coords:faults"],
)
