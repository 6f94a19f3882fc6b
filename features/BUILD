load("//bazel:defs.bzl", "vlx_c_library", "vlx_isa_library")

package(default_visibility = ["//:above_features"])

SCALAR = [
    "columns.h",
    "corners.h",
    "elements.h",
    "float_math.h",
    "rows.h",
]

LOOPS = glob(["cpu/*_loops.c"])

vlx_c_library(
    name = "features",
    srcs = glob(["*.c"]),
    hdrs = glob(
        ["*.h"],
        exclude = SCALAR,
    ),
    deps = [
        "//core",
        "//kernelmap",
    ],
)

# What every device computes alike.
vlx_c_library(
    name = "scalar",
    hdrs = SCALAR,
    deps = ["//core"],
)

vlx_c_library(
    name = "cpu",
    srcs = glob(
        ["cpu/*.c"],
        exclude = LOOPS,
    ),
    hdrs = glob(["cpu/*.h"]),
    deps = [
        ":loops",
        ":scalar",
        "//core",
        "//kernelmap:cpu",
    ],
)

vlx_c_library(
    name = "lanes",
    hdrs = ["cpu/lanes.h"],
    deps = [
        ":scalar",
        "//core",
    ],
)

vlx_isa_library(
    name = "loops",
    srcs = LOOPS + ["cpu/loops.h"],
    deps = [
        ":lanes",
        ":scalar",
        "//core",
    ],
)
