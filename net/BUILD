load("//bazel:defs.bzl", "vlx_c_library")

vlx_c_library(
    name = "net",
    srcs = glob([
        "**/*.c",
        "**/*.h",
    ]),
    visibility = ["//:above_net"],
    deps = [
        "//conv",
        "//coords",
        "//core",
        "//detection",
        "//features",
        "//io",
        "//kernelmap",
        "//third_party/jansson",
        "//voxelize",
    ],
)
