load("//bazel:defs.bzl", "vlx_c_binary", "vlx_c_library")

package(default_visibility = ["//tests:__subpackages__"])

[vlx_c_library(
    name = name,
    srcs = [name + ".c"],
    hdrs = [name + ".h"],
    deps = [
        "//:voxlace",
        "//examples/street",
    ],
) for name in [
    "losses",
    "precision",
]]

vlx_c_binary(
    name = "train",
    srcs = ["train.c"],
    deps = [":losses"],
)

vlx_c_binary(
    name = "evaluate",
    srcs = ["evaluate.c"],
    deps = [":precision"],
)
