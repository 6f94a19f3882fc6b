load("//bazel:defs.bzl", "vlx_c_binary", "vlx_c_library")

package(default_visibility = ["//visibility:public"])

vlx_c_library(
    name = "street",
    srcs = [
        "cars.c",
        "layout.c",
        "props.c",
        "scene.c",
        "scene.h",
        "sensor.c",
        "sensor.h",
    ],
    hdrs = ["street.h"],
    linkopts = ["-lm"],
)

vlx_c_binary(
    name = "make_scan",
    srcs = ["make_scan.c"],
    deps = [
        ":street",
        "//:voxlace",
    ],
)
