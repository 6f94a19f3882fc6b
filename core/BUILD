load("//bazel:defs.bzl", "vlx_c_library")

vlx_c_library(
    name = "core",
    srcs = glob(["*.c"]),
    hdrs = glob(["**/*.h"]),
    copts = ["-fopenmp"],
    linkopts = [
        "-lm",
        "-pthread",
    ],
    visibility = ["//:above_core"],
    deps = [
        "//:public_headers",
        "//third_party/openmp",
    ],
)
