load("//bazel:defs.bzl", "vlx_c_binary")

[vlx_c_binary(
    name = name,
    srcs = [name + ".c"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//:voxlace"],
) for name in [
    "detect",
    "unet",
]]
