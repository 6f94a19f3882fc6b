"""Builds a part of the CUDA back end twice: with nvcc, and for the emulation."""

load("//bazel:cuda.bzl", "cuda_library")
load("//tests/emulation:defs.bzl", "emulated_cuda_library")

def _emulated(label):
    return (label if ":" in label else label + ":" + label.split("/")[-1]) + "_emulated"

def gpu_library(name, srcs, hdrs = [], deps = [], gpu_deps = [], visibility = ["//gpu:__subpackages__"]):
    """NAME, which needs --config=cuda, and NAME_emulated, which runs on the host.

    Args:
      name: the library.
      srcs: .cu and .c files.
      hdrs: .h and .cuh files.
      deps: libraries that know nothing of CUDA.
      gpu_deps: other gpu_library targets.
      visibility: as for cc_library; tests may always use both.
    """
    visibility = visibility + ["//tests:__subpackages__"]
    cuda_library(name = name, srcs = srcs, hdrs = hdrs, deps = deps + gpu_deps, visibility = visibility)
    emulated_cuda_library(
        name = name + "_emulated",
        srcs = srcs,
        hdrs = hdrs,
        deps = deps + [_emulated(dep) for dep in gpu_deps],
        visibility = visibility,
    )
