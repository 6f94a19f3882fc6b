load("//bazel:defs.bzl", "vlx_c_library")

vlx_c_library(
    name = "plain",
    srcs = ["plain_map.c"],
    hdrs = ["plain_map.h"],
    visibility = [
        "//bench:__subpackages__",
        "//cli:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//third_party/uthash"],
)
