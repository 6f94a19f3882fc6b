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
        exclude = [
            "cpu/gradient_loops.c",
            "cpu/microkernel.c",
        ],
    ),
    hdrs = glob(["cpu/*.h"]),
    visibility = ["//:above_conv"],
    deps = [
        ":gradient_loops",
        ":microkernel",
        "//core",
        "//features:cpu",
        "//kernelmap:cpu",
    ],
)

[vlx_isa_library(
    name = name,
    srcs = ["cpu/%s.c" % name] + glob(["cpu/*.h"]),
    with_halves = name == "microkernel",
    deps = [
        "//core",
        "//features:lanes",
    ],
) for name in [
    "gradient_loops",
    "microkernel",
]]
