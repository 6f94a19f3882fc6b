load("//bazel:defs.bzl", "vlx_c_library", "vlx_isa_library")

vlx_c_library(
    name = "voxelize",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_voxelize"],
    deps = ["//core"],
)

vlx_c_library(
    name = "cpu",
    srcs = ["cpu/ops.c"],
    hdrs = glob(["cpu/*.h"]),
    visibility = ["//:above_voxelize"],
    deps = [
        ":loops",
        ":voxelize",
        "//coords:cpu",
    ],
)

vlx_isa_library(
    name = "loops",
    srcs = [
        "cpu/loops.c",
        "cpu/loops.h",
    ],
    deps = [
        ":voxelize",
        "//coords:cpu",
    ],
)
