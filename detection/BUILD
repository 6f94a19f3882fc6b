load("//bazel:defs.bzl", "vlx_c_library")

vlx_c_library(
    name = "detection",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_detection"],
    deps = ["//core"],
)
