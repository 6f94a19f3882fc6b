load("//bazel:cuda.bzl", "REQUIRES_CUDA")
load("//tests/support:defs.bzl", "vlx_test_library")

package(default_visibility = ["//tests:__pkg__"])

# These count or break the runtime's calls, through the emulation's hooks.
NEED_HOOKS = ["frame_test.cc"]

SUPPORT = [
    "backend.cc",
    "convolution.h",
    "every_layer.h",
    "main.cc",
    "operands.h",
]

HELPERS = [
    "//tests/detectors:helpers",
    "//tests/net:networks",
]

# The CUDA device as the suites' back end, and the cases that only it needs.
vlx_test_library(
    name = "emulated",
    srcs = SUPPORT + glob(["*_test.cc"]),
    deps = HELPERS + [
        "//:voxlace_emulated",
        "//gpu/conv:conv_emulated",
        "//tests/emulation",
    ],
)

vlx_test_library(
    name = "real",
    srcs = SUPPORT + glob(
        ["*_test.cc"],
        exclude = NEED_HOOKS,
    ),
    target_compatible_with = REQUIRES_CUDA,
    deps = HELPERS + [
        "//:voxlace",
        "//gpu/conv",
        "@local_cuda//:cudart",
    ],
)
