load("//bazel:defs.bzl", "vlx_c_library", "vlx_isa_library")

vlx_c_library(
    name = "conv",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_conv"],
    deps = [
        "//core",
        "//features",
        "//kernelmap",
    ],
)

vlx_c_library(
    name = "cpu",
    srcs = glob(
        ["cpu/*.c"],
        exclude = ["cpu/microkernel.c"],
    ),
    hdrs = glob(["cpu/*.h"]),
    visibility = ["//:above_conv"],
    deps = [
        ":microkernel",
        "//core",
        "//features:cpu",
        "//kernelmap:cpu",
    ],
)

vlx_isa_library(
    name = "microkernel",
    srcs = [
        "cpu/microkernel.c",
        "cpu/microkernel.h",
    ],
    deps = [
        "//core",
        "//features:lanes",
    ],
)
