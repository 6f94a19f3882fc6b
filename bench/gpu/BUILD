load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel:cuda.bzl", "REQUIRES_CUDA")
load("//bazel:defs.bzl", "CXX_FLAGS")

# The library's side of the bundle's benchmark. See docs/gpu.md.
cc_binary(
    name = "measure",
    srcs = ["measure.cc"],
    copts = CXX_FLAGS + ["-O1"],
    target_compatible_with = REQUIRES_CUDA,
    deps = [
        "//:voxlace",
        "//tests/support:inputs",
        "@local_cuda//:cudart",
    ],
)

cc_binary(
    name = "measure_emulated",
    testonly = True,
    srcs = ["measure.cc"],
    copts = CXX_FLAGS + ["-O1"],
    deps = [
        "//:voxlace_emulated",
        "//tests/emulation",
        "//tests/support:inputs",
    ],
)
