load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "vlx_test_library")

vlx_test_library(
    name = "cases",
    srcs = glob(["*_test.cc"]),
    deps = [
        "//:voxlace",
        "//tests/support",
        "//third_party/liblzf",
    ],
)

vlx_test(
    name = "io_test",
    deps = [":cases"],
)
