load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE", "vlx_test_library")

package(default_visibility = ["//tests:__subpackages__"])

vlx_test_library(
    name = "samples",
    srcs = [
        "rendering.cc",
        "samples.cc",
        "trainers.cc",
        "twin.cc",
    ],
    hdrs = [
        "rendering.h",
        "samples.h",
        "trainers.h",
        "twin.h",
    ],
    deps = [
        "//tests/net:networks",
        "//tests/reference",
    ],
)

# What every back end must pass.
vlx_test_library(
    name = "cases",
    srcs = [
        "gradients_test.cc",
        "layers_test.cc",
        "trainer_test.cc",
    ],
    deps = [":samples"],
)

vlx_test(
    name = "training_test",
    env = BUSY_MACHINE,
    tags = ["no_arm"],
    deps = [
        ":cases",
        "//tests/support",
    ],
)
