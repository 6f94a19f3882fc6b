load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "vlx_test_library")

package(default_visibility = ["//tests:__subpackages__"])

vlx_test_library(
    name = "helpers",
    srcs = [
        "network.cc",
        "plain_boxes.cc",
        "plain_layers.cc",
    ],
    hdrs = [
        "network.h",
        "plain_boxes.h",
        "plain_layers.h",
    ],
    data = ["//models"],
    optimize = True,
    deps = [
        "//:files_and_networks",
        "//tests/support:harness",
    ],
)

# For any back end.
vlx_test_library(
    name = "cases",
    srcs = [
        "description_test.cc",
        "heads_test.cc",
        "layers_test.cc",
    ],
    deps = [":helpers"],
)

vlx_test_library(
    name = "model_cases",
    srcs = [
        "openpcdet_test.cc",
        "second_lite_test.cc",
    ],
    deps = [
        ":helpers",
        "//examples/street",
        "//tests/support:golden",
    ],
)

vlx_test(
    name = "layers_test",
    deps = [
        ":cases",
        "//tests/support",
    ],
)

vlx_test(
    name = "models_test",
    tags = ["no_arm"],  # Whole detectors take minutes under an emulator.
    deps = [
        ":model_cases",
        "//tests/support",
    ],
)

vlx_test(
    name = "example_test",
    srcs = ["example_test.cc"],
    data = [
        "//examples:detect",
        "//models",
    ],
    tags = ["no_arm"],  # The emulator does not follow into another program.
    deps = ["//tests/support"],
)
