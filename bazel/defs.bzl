"""Project-wide compiler flags and the macros that apply them."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

# Contraction would fuse a multiply and an add on some processors only, and change the bits.
COMMON_FLAGS = ["-Wall", "-Wextra", "-Wshadow", "-ffp-contract=off"]

C_FLAGS = COMMON_FLAGS + [
    "-std=c17",
    "-D_DEFAULT_SOURCE",
    "-Wconversion",
    "-Wno-sign-conversion",
    "-Wmissing-prototypes",
    "-Wpedantic",
    "-Wvla",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fvisibility=hidden",
] + select({
    "//bazel:sanitized": [],
    "//conditions:default": ["-O3"],
})

CXX_FLAGS = COMMON_FLAGS + ["-Wno-missing-field-initializers"]

_X86 = ["@platforms//cpu:x86_64"]

# Instruction set: (the processors that can have it, its flags).
_ISAS = {
    "avx2": (_X86, ["-mavx2", "-mfma", "-mbmi2", "-mpopcnt"]),
    "avx512": (_X86, ["-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw", "-mfma", "-mbmi2", "-mpopcnt"]),
    "neon": (["@platforms//cpu:aarch64"], []),
    "portable": ([], []),
}

# Instruction set: the flags that add bfloat16 dot products to it.
_HALVES = {
    "avx512": ["-mavx512bf16"],
    "neon": ["-march=armv8.2-a+bf16"],
}

def vlx_c_library(name, copts = [], **kwargs):
    """A C library that is linked whole into libvoxlace.so."""
    cc_library(
        name = name,
        copts = C_FLAGS + copts,
        alwayslink = True,
        linkstatic = True,  # Hidden symbols cannot cross Bazel's per-library .so files.
        **kwargs
    )

def vlx_isa_library(name, with_halves = False, **kwargs):
    """Compiles the same sources once per instruction set; see core/vector.h.

    Args:
      name: the library that holds every variant of the target processor.
      with_halves: whether to add a variant for bfloat16; see conv/cpu/numbers.h.
      **kwargs: as for cc_library.
    """
    variants = {isa: [] for isa in _ISAS}
    for isa, (processors, flags) in _ISAS.items():
        extras = {"": []}
        if with_halves and isa in _HALVES:
            extras["_halves"] = _HALVES[isa] + ["-DVLX_HALVES"]
        for suffix, extra in extras.items():
            variants[isa].append("%s_%s%s" % (name, isa, suffix))
            vlx_c_library(
                name = variants[isa][-1],
                copts = flags + extra + ["-DVLX_TARGET_" + isa.upper()],
                target_compatible_with = processors,
                **kwargs
            )
    cc_library(
        name = name,
        deps = variants["portable"] + select({
            "@platforms//cpu:aarch64": variants["neon"],
            "@platforms//cpu:x86_64": variants["avx2"] + variants["avx512"],
            "//conditions:default": [],
        }),
    )

def vlx_c_binary(name, copts = [], **kwargs):
    """A C program."""
    cc_binary(name = name, copts = C_FLAGS + copts, **kwargs)

def vlx_test(name, deps = [], size = "medium", **kwargs):
    """A self-contained GoogleTest binary, which can be copied to another machine."""
    cc_test(
        name = name,
        size = size,
        copts = CXX_FLAGS,
        linkstatic = True,
        deps = deps + ["//third_party/googletest:gtest_main"],
        **kwargs
    )

def _static_bundle_impl(ctx):
    objects, flags = [], []
    inputs = depset(transitive = [d[CcInfo].linking_context.linker_inputs for d in ctx.attr.deps])
    for linker_input in inputs.to_list():
        flags += linker_input.user_link_flags
        if linker_input.owner.workspace_name == ctx.label.workspace_name:
            for library in linker_input.libraries:
                objects += library.pic_objects or library.objects or []
    archive = ctx.actions.declare_file("lib%s.a" % ctx.attr.library_name)
    ctx.actions.run_shell(
        # "q" appends, so objects with one base name from two packages are both kept.
        command = 'ar qcsD "$@"',
        arguments = [ctx.actions.args().add(archive).add_all(objects)],
        inputs = objects,
        outputs = [archive],
        mnemonic = "StaticBundle",
        use_default_shell_env = True,
    )
    needs = ctx.actions.declare_file("lib%s.flags" % ctx.attr.library_name)
    ctx.actions.write(needs, " ".join(depset(flags).to_list()) + "\n")
    return [DefaultInfo(files = depset([archive, needs]))]

static_bundle = rule(
    doc = "One archive of the objects of deps and all that they depend on here, and its link flags.",
    implementation = _static_bundle_impl,
    attrs = {
        "deps": attr.label_list(providers = [CcInfo]),
        "library_name": attr.string(mandatory = True),
    },
)
