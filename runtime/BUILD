load("//bazel:defs.bzl", "vlx_c_library")

vlx_c_library(
    name = "runtime",
    srcs = select({
        "//bazel:cuda": ["cuda.c"],
        "//conditions:default": ["no_cuda.c"],
    }),
    visibility = ["//:__pkg__"],
    deps = [":common"] + select({
        "//bazel:cuda": ["//gpu"],
        "//conditions:default": [],
    }),
)

vlx_c_library(
    name = "runtime_emulated",
    testonly = True,
    srcs = ["cuda.c"],
    visibility = ["//:__pkg__"],
    deps = [
        ":common",
        "//gpu:gpu_emulated",
    ],
)

vlx_c_library(
    name = "common",
    srcs = glob(
        ["**/*.c"],
        exclude = ["*cuda.c"],
    ) + ["//runtime/fallback"],
    hdrs = glob(["**/*.h"]),
    deps = [
        "//conv:cpu",
        "//coords:cpu",
        "//core",
        "//detection",
        "//features:cpu",
        "//kernelmap:cpu",
        "//voxelize:cpu",
    ],
)
