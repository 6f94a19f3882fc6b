load("//gpu:defs.bzl", "gpu_library")

gpu_library(
    name = "kernelmap",
    srcs = ["ops.cu"],
    gpu_deps = [
        "//gpu:base",
        "//gpu/conv",
        "//gpu/coords",
    ],
)
