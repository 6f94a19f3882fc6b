load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE", "EMULATED_GPU", "vlx_test_library")

vlx_test_library(
    name = "program",
    srcs = ["program.cc"],
    hdrs = ["program.h"],
    data = ["//models"],
    deps = [
        "//:voxlace",
        "//tests/support",
        "//third_party/jansson",
        "//third_party/libpng",
    ],
)

vlx_test_library(
    name = "cases",
    srcs = glob(
        ["*_test.cc"],
        exclude = ["device_test.cc"],
    ),
    local_defines = select({
        "//bazel:cuda": ["VLX_BUILT_WITH_CUDA=1"],
        "//conditions:default": ["VLX_BUILT_WITH_CUDA=0"],
    }),
    deps = [":program"],
)

vlx_test(
    name = "cli_test",
    data = ["//cli:voxlace"],
    tags = ["no_arm"],  # It starts a program, which qemu would not follow.
    deps = [":cases"],
)

vlx_test_library(
    name = "device_cases",
    srcs = ["device_test.cc"],
    deps = [":program"],
)

vlx_test(
    name = "device_test",
    data = ["//cli:voxlace_emulated"],
    env = BUSY_MACHINE,
    tags = EMULATED_GPU,
    deps = [":device_cases"],
)
