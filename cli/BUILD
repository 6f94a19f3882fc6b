load("@rules_cc//cc:defs.bzl", "cc_test")
load("//bazel:defs.bzl", "C_FLAGS", "vlx_c_binary", "vlx_c_library")

vlx_c_binary(
    name = "voxlace",
    srcs = select({
        "//bazel:cuda": ["gpu_cuda.c"],
        "//conditions:default": ["gpu_no_cuda.c"],
    }),
    visibility = ["//visibility:public"],
    deps = [
        ":commands",
        "//:voxlace",
    ] + select({
        "//bazel:cuda": ["@local_cuda//:cudart"],
        "//conditions:default": [],
    }),
)

# Its CUDA device is the emulation.
vlx_c_binary(
    name = "voxlace_emulated",
    testonly = True,
    srcs = ["gpu_cuda.c"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":commands",
        "//:voxlace_emulated",
        "//tests/emulation",
    ],
)

vlx_c_library(
    name = "commands",
    srcs = glob(
        ["**/*.c"],
        exclude = ["gpu_*.c"],
    ),
    hdrs = glob(["**/*.h"]),
    # gcc 12 for Arm crashes when it vectorises fmax() over values that it widens to double.
    copts = ["-fno-tree-vectorize"],
    deps = [
        "//:public_headers",
        "//bench/plain",
        "//third_party/jansson",
        "//third_party/libpng",
        "//third_party/popt",
    ],
)

# The program itself as a test, so that qemu runs it too.
cc_test(
    name = "selftest",
    srcs = ["gpu_no_cuda.c"],
    args = ["selftest"],
    copts = C_FLAGS,
    env = {"OMP_WAIT_POLICY": "passive"},
    linkstatic = True,
    deps = [
        ":commands",
        "//:voxlace",
    ],
)
