load("//bazel:defs.bzl", "vlx_test")

vlx_test(
    name = "street_test",
    srcs = ["street_test.cc"],
    tags = ["no_arm"],  # It would only be slow: nothing in it depends on the processor.
    deps = ["//examples/street"],
)
