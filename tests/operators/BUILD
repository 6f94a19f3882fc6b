load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE", "vlx_test_library")

package(default_visibility = ["//tests:__subpackages__"])

vlx_test_library(
    name = "calls",
    srcs = ["calls.cc"],
    hdrs = ["calls.h"],
    deps = ["//tests/support:operators"],
)

vlx_test_library(
    name = "problems",
    srcs = ["problems.cc"],
    hdrs = ["problems.h"],
    deps = [
        ":calls",
        "//tests/engine:scenes",
    ],
)

# What every back end must pass.
vlx_test_library(
    name = "cases",
    srcs = [
        "arguments_test.cc",
        "hard_cases_test.cc",
        "properties_test.cc",
    ],
    deps = [":problems"],
)

vlx_test_library(
    name = "golden_cases",
    srcs = ["golden_test.cc"],
    deps = [
        ":calls",
        "//tests/support:golden",
    ],
)

vlx_test_library(
    name = "cpu_cases",
    srcs = ["same_bits_test.cc"],
    deps = [":problems"],
)

vlx_test(
    name = "operators_test",
    env = BUSY_MACHINE,
    deps = [
        ":cases",
        ":cpu_cases",
        "//tests/support",
    ],
)

vlx_test(
    name = "golden_test",
    srcs = ["every_golden.cc"],
    env = BUSY_MACHINE,
    tags = ["no_arm"],
    deps = [
        ":golden_cases",
        "//tests/detection:golden_cases",
        "//tests/engine:golden_cases",
        "//tests/support",
        "//tests/support:golden",
    ],
)
