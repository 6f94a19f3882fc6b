load("//bazel:defs.bzl", "vlx_c_library", "vlx_isa_library")

vlx_c_library(
    name = "coords",
    srcs = glob(["*.c"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["faults.h"],
    ),
    visibility = ["//:above_coords"],
    deps = [
        "//core",
        "//third_party/uthash",
    ],
)

vlx_c_library(
    name = "cpu",
    srcs = glob(
        ["cpu/*.c"],
        exclude = ["cpu/loops.c"],
    ),
    hdrs = glob(["cpu/*.h"]),
    visibility = ["//:above_coords"],
    deps = [
        ":faults",
        ":loops",
        "//core",
    ],
)

vlx_c_library(
    name = "faults",
    hdrs = ["faults.h"],
    visibility = ["//:above_coords"],
    deps = ["//core"],
)

vlx_isa_library(
    name = "loops",
    srcs = [
        "cpu/loops.c",
        "cpu/loops.h",
    ],
    deps = ["//core"],
)
