load("//gpu:defs.bzl", "gpu_library")

gpu_library(
    name = "detection",
    srcs = glob([
        "*.c",
        "*.cu",
    ]),
    hdrs = glob([
        "*.cuh",
        "*.h",
    ]),
    gpu_deps = ["//gpu:base"],
    deps = [
        "//detection",
        "//detection:scalar",
    ],
)
