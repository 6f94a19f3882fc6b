load("//bazel:defs.bzl", "vlx_test")

vlx_test(
    name = "street_test",
    srcs = ["street_test.cc"],
    deps = ["//examples/street"],
)

vlx_test(
    name = "detector_test",
    srcs = ["detector_test.cc"],
    data = [
        "//examples/train_detector:evaluate",
        "//examples/train_detector:train",
        "//models",
    ],
    tags = ["no_arm"],  # The emulator does not follow into another program.
    deps = [
        "//examples/train_detector:precision",
        "//tests/support",
        "//tests/support:golden",
    ],
)
