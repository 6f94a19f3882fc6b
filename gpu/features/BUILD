load("//gpu:defs.bzl", "gpu_library")

gpu_library(
    name = "features",
    srcs = glob([
        "*.c",
        "*.cu",
    ]),
    hdrs = glob([
        "*.cuh",
        "*.h",
    ]),
    gpu_deps = [
        "//gpu:base",
        "//gpu/conv",
    ],
    deps = ["//features:scalar"],
)
