"""Builds a part of the CUDA back end twice: with nvcc, and for the emulation."""

load("//bazel:cuda.bzl", "cuda_library")
load("//bazel:defs.bzl", "CXX_FLAGS", "vlx_c_library")
load("@rules_cc//cc:defs.bzl", "cc_library")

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

    kernels = [src for src in srcs if src.endswith(".cu")]
    for src in kernels:
        native.genrule(
            name = "%s_%s" % (name, src),
            outs = [src + ".cc"],
            cmd = "echo '#include \"%s/%s\"' > $@" % (native.package_name(), src),
        )
    emulated_deps = deps + [_emulated(dep) for dep in gpu_deps] + ["//tests/emulation"]
    cc_library(
        name = name + "_emulated_kernels",
        testonly = True,
        srcs = [src + ".cc" for src in kernels],
        textual_hdrs = hdrs + kernels,
        copts = CXX_FLAGS + ["-O1", "-Wno-unknown-pragmas", "-fno-strict-aliasing"],
        alwayslink = True,
        linkstatic = True,
        tags = ["manual"],
        deps = emulated_deps,
    )
    vlx_c_library(
        name = name + "_emulated",
        testonly = True,
        srcs = [src for src in srcs if src not in kernels],
        tags = ["manual"],
        deps = [name + "_emulated_kernels"],
        visibility = visibility,
    )
