load("//bazel:defs.bzl", "vlx_test")

vlx_test(
    name = "street_test",
    srcs = ["street_test.cc"],
    deps = ["//examples/street"],
)
