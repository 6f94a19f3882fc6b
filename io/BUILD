load("//bazel:defs.bzl", "vlx_c_library")

vlx_c_library(
    name = "io",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_io"],
    deps = [
        "//core",
        "//third_party/jansson",
        "//third_party/liblzf",
        "//voxelize",
    ],
)
