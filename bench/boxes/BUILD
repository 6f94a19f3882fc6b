load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel:defs.bzl", "CXX_FLAGS")

cc_binary(
    name = "boxes",
    srcs = ["boxes_bench.cc"],
    copts = CXX_FLAGS,
    deps = ["//bench/engine:clock"],
)
