load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "vlx_test_library")

vlx_test_library(
    name = "cases",
    srcs = glob(["*.cc"]),
    hdrs = ["program.h"],
    deps = [
        "//:voxlace",
        "//tests/support",
        "//third_party/jansson",
        "//third_party/libpng",
    ],
)

vlx_test(
    name = "cli_test",
    data = [
        "//cli:voxlace",
        "//models",
    ],
    tags = ["no_arm"],  # It starts a program, which qemu would not follow.
    deps = [":cases"],
)
