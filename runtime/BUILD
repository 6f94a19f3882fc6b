load("//bazel:defs.bzl", "vlx_c_library")

vlx_c_library(
    name = "runtime",
    srcs = glob(["*.c"]),
    visibility = ["//:__pkg__"],
    deps = [
        "//core",
        "//detection",
    ],
)
