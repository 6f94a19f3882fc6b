load("//bazel:defs.bzl", "vlx_c_binary")

vlx_c_binary(
    name = "voxlace",
    srcs = glob([
        "**/*.c",
        "**/*.h",
    ]),
    visibility = ["//visibility:public"],
    deps = [
        "//:voxlace",
        "//bench/plain",
        "//third_party/jansson",
        "//third_party/libpng",
        "//third_party/popt",
    ],
)
