load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE")

vlx_test(
    name = "tiling_test",
    srcs = [
        "random_network.cc",
        "random_network.h",
        "tiling_test.cc",
    ],
    env = BUSY_MACHINE,
    tags = ["no_arm"],
    deps = [
        "//tests/net:networks",
        "//tests/support",
    ],
)
