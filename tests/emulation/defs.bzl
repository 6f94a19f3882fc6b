"""Compiles CUDA sources for the host, against the emulation."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//bazel:defs.bzl", "CXX_FLAGS", "vlx_c_library")

_KERNEL_FLAGS = CXX_FLAGS + [
    "-Wno-unknown-pragmas",
    "-fno-math-errno",
    "-fno-strict-aliasing",  # Kernels read arrays as vector types.
    "-fvisibility=hidden",
] + select({
    "@platforms//cpu:x86_64": ["-mfma"],  # Or else each fmaf is a call.
    "//conditions:default": [],
}) + select({
    "//bazel:sanitized": [],
    "//conditions:default": [
        # See device/trace.cc.
        "-fsanitize=thread,alignment",
        "-fno-sanitize-recover=alignment",
        "--param=tsan-distinguish-volatile=1",
        "--param=tsan-instrument-func-entry-exit=0",
    ],
})

_WRAPPER = """#include <cuda_runtime.h>
#include <emulation/ptx.h>

#include "%s"
"""

def _cuda_as_cpp_impl(ctx):
    wrappers = []
    for src in ctx.files.srcs:
        wrappers.append(ctx.actions.declare_file("%s/%s.cc" % (ctx.label.name, src.short_path)))
        ctx.actions.write(wrappers[-1], _WRAPPER % src.short_path)
    return [DefaultInfo(files = depset(wrappers))]

_cuda_as_cpp = rule(
    implementation = _cuda_as_cpp_impl,
    attrs = {"srcs": attr.label_list(allow_files = [".cu"])},
)

def _headers_of_impl(ctx):
    return [CcInfo(compilation_context = ctx.attr.library[CcInfo].compilation_context)]

headers_of = rule(
    doc = "The headers of a library, without its code.",
    implementation = _headers_of_impl,
    attrs = {"library": attr.label(providers = [CcInfo])},
)

def emulated_cuda_library(name, srcs, hdrs = [], deps = [], **kwargs):
    """The twin of a cuda_library that needs no toolkit and no GPU.

    Args:
      name: the library.
      srcs: .cu and .c files.
      hdrs: .h and .cuh files.
      deps: as for cc_library.
      **kwargs: as for cc_library.
    """
    kernels = [src for src in srcs if src.endswith(".cu")]
    _cuda_as_cpp(name = name + "_cpp", srcs = kernels)
    cc_library(
        name = name + "_kernels",
        testonly = True,
        srcs = [name + "_cpp"] if kernels else [],
        textual_hdrs = hdrs + kernels,
        copts = _KERNEL_FLAGS,
        alwayslink = True,
        linkstatic = True,
        deps = deps + ["//tests/emulation"],
        **kwargs
    )
    vlx_c_library(
        name = name,
        testonly = True,
        srcs = [src for src in srcs if src not in kernels],
        deps = [name + "_kernels"],
        **kwargs
    )
