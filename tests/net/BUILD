load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE", "vlx_test_library")

package(default_visibility = ["//tests:__subpackages__"])

vlx_test_library(
    name = "networks",
    srcs = [
        "checkpoint.cc",
        "networks.cc",
    ],
    hdrs = [
        "checkpoint.h",
        "networks.h",
    ],
    data = ["//models"],
    deps = [
        "//:files_and_networks",
        "//tests/support:operators",
    ],
)

# What every back end must pass.
vlx_test_library(
    name = "cases",
    srcs = [
        "backbones_test.cc",
        "description_test.cc",
        "graph_test.cc",
        "runner_test.cc",
        "weights_test.cc",
    ],
    deps = [
        ":networks",
        "//tests/engine:scenes",
        "//tests/support:golden",
    ],
)

vlx_test_library(
    name = "example_case",
    srcs = ["example_test.cc"],
    data = ["//examples:unet"],
    deps = [":networks"],
)

vlx_test(
    name = "net_test",
    env = BUSY_MACHINE,
    tags = ["no_arm"],
    deps = [
        ":cases",
        ":example_case",
        "//tests/support",
    ],
)
