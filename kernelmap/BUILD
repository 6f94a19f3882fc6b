load("//bazel:defs.bzl", "vlx_c_library", "vlx_isa_library")

vlx_c_library(
    name = "kernelmap",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_kernelmap"],
    deps = [
        "//coords",
        "//core",
    ],
)

vlx_c_library(
    name = "cpu",
    srcs = glob(
        ["cpu/*.c"],
        exclude = ["cpu/loops.c"],
    ),
    hdrs = glob(["cpu/*.h"]),
    visibility = ["//:above_kernelmap"],
    deps = [
        ":loops",
        "//coords:cpu",
        "//core",
    ],
)

vlx_isa_library(
    name = "loops",
    srcs = [
        "cpu/loops.c",
        "cpu/loops.h",
    ],
    deps = ["//core"],
)
