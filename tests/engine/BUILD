load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE", "vlx_test_library")

package(default_visibility = ["//tests:__subpackages__"])

vlx_test_library(
    name = "scenes",
    srcs = [
        "pipeline.cc",
        "scenes.cc",
    ],
    hdrs = [
        "pipeline.h",
        "scenes.h",
    ],
    deps = [
        "//tests/reference",
        "//tests/support:operators",
    ],
)

# What every back end must pass.
vlx_test_library(
    name = "cases",
    srcs = [
        "arguments_test.cc",
        "conv_test.cc",
        "coords_test.cc",
        "hard_cases_test.cc",
        "kernel_map_test.cc",
        "memory_test.cc",
        "voxelize_test.cc",
    ],
    deps = [":scenes"],
)

vlx_test_library(
    name = "golden_cases",
    srcs = ["golden_test.cc"],
    deps = [
        "//tests/support:golden",
        "//tests/support:operators",
    ],
)

vlx_test_library(
    name = "cpu_cases",
    srcs = ["same_bits_test.cc"],
    deps = [":scenes"],
)

vlx_test(
    name = "engine_test",
    env = BUSY_MACHINE,
    deps = [
        ":cases",
        ":cpu_cases",
        "//tests/support",
    ],
)

vlx_test(
    name = "golden_test",
    env = BUSY_MACHINE,
    tags = ["no_arm"],
    deps = [
        ":golden_cases",
        "//tests/support",
    ],
)
