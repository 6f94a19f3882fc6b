load("//bazel:defs.bzl", "vlx_c_library")

vlx_c_library(
    name = "runtime",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    visibility = ["//:__pkg__"],
    deps = [
        "//conv:cpu",
        "//coords:cpu",
        "//core",
        "//detection",
        "//kernelmap:cpu",
        "//voxelize:cpu",
    ],
)
