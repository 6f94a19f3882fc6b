load("//bazel:defs.bzl", "vlx_c_library", "vlx_isa_library")

SCALAR_HEADERS = [
    "decoding.h",
    "geometry.h",
    "reach.h",
    "suppression.h",
]

vlx_c_library(
    name = "detection",
    srcs = glob(
        ["*.c"],
        exclude = ["kernels.c"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = SCALAR_HEADERS,
    ),
    visibility = ["//:above_detection"],
    deps = [
        ":kernels",
        ":scalar",
        "//coords:cpu",
        "//core",
    ],
)

# The logic that every device shares.
vlx_c_library(
    name = "scalar",
    hdrs = SCALAR_HEADERS,
    visibility = [
        "//:above_detection",
        "//tests/detection:__pkg__",
    ],
    deps = ["//core"],
)

vlx_isa_library(
    name = "kernels",
    srcs = [
        "kernels.c",
        "kernels.h",
        "tree.h",
    ],
    deps = [
        ":scalar",
        "//core",
    ],
)
