load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "vlx_test_library")

package(default_visibility = ["//tests:__subpackages__"])

vlx_test_library(
    name = "helpers",
    srcs = [
        "calls.cc",
        "reference.cc",
    ],
    hdrs = [
        "calls.h",
        "reference.h",
    ],
    optimize = True,
    deps = ["//tests/support:harness"],
)

# For any back end.
vlx_test_library(
    name = "cases",
    srcs = [
        "geometry_test.cc",
        "nms_test.cc",
    ],
    deps = [":helpers"],
)

vlx_test_library(
    name = "golden_cases",
    srcs = ["golden_test.cc"],
    deps = [
        ":helpers",
        "//tests/support:golden",
        "//third_party/jansson",
    ],
)

vlx_test(
    name = "boxes_test",
    deps = [
        ":cases",
        "//tests/support",
    ],
)

vlx_test(
    name = "golden_test",
    tags = ["no_arm"],
    deps = [
        ":golden_cases",
        "//tests/support",
    ],
)

vlx_test(
    name = "math_test",
    srcs = ["math_test.cc"],
    deps = [
        "//detection:scalar",
        "//tests/support",
    ],
)
