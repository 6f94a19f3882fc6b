"""Compiles .cu files with the local nvcc."""

load("@local_cuda//:toolkit.bzl", "CUDA_ARCHS", "CUDA_VERSION", "NVCC")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":defs.bzl", "vlx_c_library")

# Targets with this are skipped by //... unless --config=cuda is given.
REQUIRES_CUDA = select({
    "//bazel:cuda": [],
    "//conditions:default": ["//bazel:incompatible"],
})

_FLAGS = [
    "-std=c++17",
    "-I.",
    "--fmad=false",  # Contraction would change the bits.
    "-Xcompiler=-fPIC,-fvisibility=hidden,-ffp-contract=off,-Wall,-Wextra",
    "-Xcompiler=-Wno-missing-field-initializers",
    "-Xptxas=-v",
    # The slow front end runs once: every chip's code is assembled from the oldest chip's PTX.
    "-gencode=arch=compute_{0},code=[compute_{0},{1}]".format(
        CUDA_ARCHS[0],
        ",".join(["sm_" + arch for arch in CUDA_ARCHS]),
    ),
]

_MODE_FLAGS = {"dbg": ["-g", "-G"], "fastbuild": ["-lineinfo"], "opt": ["-O2", "-DNDEBUG", "-lineinfo"]}

# Keeps ptxas's report in a file, and shows the rest.
_COMPILE = """report=$1; shift; "$@" 2>"$report"; status=$?
grep -v -e '^ptxas info' -e 'bytes stack frame' "$report" >&2; exit $status"""

def _cuda_objects_impl(ctx):
    if not NVCC:
        fail("--config=cuda needs nvcc: put it on PATH or set CUDA_HOME")
    contexts = [d[CcInfo].compilation_context for d in ctx.attr.deps]
    flags = ctx.actions.args().add_all(_FLAGS + _MODE_FLAGS[ctx.var["COMPILATION_MODE"]])
    if "-Werror" in ctx.fragments.cpp.copts:
        flags.add_all(["-Werror=all-warnings", "-Xcompiler=-Werror"])
    for context in contexts:
        flags.add_all(context.defines, format_each = "-D%s")
        flags.add_all(context.quote_includes, format_each = "-I%s")
        flags.add_all(context.includes, format_each = "-I%s")
        flags.add_all(context.system_includes, before_each = "-isystem")

    objects, reports = [], []
    for src in ctx.files.srcs:
        stem = "_cuda/%s/%s" % (ctx.label.name, src.short_path)
        objects.append(ctx.actions.declare_file(stem + ".pic.o"))
        reports.append(ctx.actions.declare_file(stem + ".ptxas"))
        ctx.actions.run_shell(
            command = _COMPILE,
            arguments = [reports[-1].path, NVCC, flags, "-c", src.path, "-o", objects[-1].path],
            inputs = depset([src] + ctx.files.hdrs, transitive = [c.headers for c in contexts]),
            outputs = [objects[-1], reports[-1]],
            # nvcc finds gcc on PATH. The version is here only to key the action cache.
            env = {"PATH": "/usr/bin:/bin", "VLX_CUDA_VERSION": CUDA_VERSION},
            mnemonic = "CudaCompile",
            progress_message = "Compiling %s" % src.short_path,
        )
    return [DefaultInfo(files = depset(objects)), OutputGroupInfo(reports = depset(reports))]

_cuda_objects = rule(
    implementation = _cuda_objects_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "hdrs": attr.label_list(allow_files = [".h", ".cuh"]),
        "srcs": attr.label_list(allow_files = [".cu"]),
    },
    fragments = ["cpp"],
)

def _spill_test_impl(ctx):
    files = [ctx.file._check] + ctx.attr.objects[OutputGroupInfo].reports.to_list()
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    command = " ".join([file.short_path for file in files])
    ctx.actions.write(script, "#!/bin/sh\nexec %s\n" % command, is_executable = True)
    return [DefaultInfo(executable = script, runfiles = ctx.runfiles(files))]

_spill_test = rule(
    implementation = _spill_test_impl,
    attrs = {
        "objects": attr.label(mandatory = True),
        "_check": attr.label(default = "//tools/cuda:check_spills.sh", allow_single_file = True),
    },
    test = True,
)

def cuda_library(name, srcs, hdrs = [], deps = [], testonly = False, **kwargs):
    """A library that links the CUDA runtime, and NAME_spill_test, which fails if a kernel spills.

    Args:
      name: the library.
      srcs: .cu files for nvcc, and .c files. Each is compiled alone: headers share device code.
      hdrs: .h and .cuh files.
      deps: as for cc_library.
      testonly: as for cc_library.
      **kwargs: as for cc_library.
    """
    kernels = [src for src in srcs if src.endswith(".cu")]
    objects = [name + "_objects"] if kernels else []
    if kernels:
        _cuda_objects(
            name = objects[0],
            testonly = testonly,
            srcs = kernels,
            hdrs = hdrs,
            deps = deps,
            target_compatible_with = REQUIRES_CUDA,
            visibility = ["//visibility:private"],
        )
        _spill_test(name = name + "_spill_test", objects = objects[0], size = "small")
    vlx_c_library(
        name = name,
        testonly = testonly,
        srcs = [src for src in srcs if src not in kernels] + objects,
        textual_hdrs = hdrs,
        target_compatible_with = REQUIRES_CUDA,
        deps = deps + ["@local_cuda//:cudart"],
        **kwargs
    )
