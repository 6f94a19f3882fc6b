load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel:defs.bzl", "static_bundle")

package(default_visibility = ["//visibility:public"])

# The rooms, from the top down. Each is visible only to those above it.
ROOMS = [
    "net",
    "io",
    "runtime",
    "gpu",
    "conv",
    "features",
    "voxelize",
    "detection",
    "kernelmap",
    "coords",
    "core",
]

[package_group(
    name = "above_" + room,
    packages = ["//"] + ["//%s/..." % upper for upper in ROOMS[:level]],
) for level, room in enumerate(ROOMS)]

filegroup(
    name = "header_files",
    srcs = glob(["include/voxlace/**/*.h"]),
)

cc_library(
    name = "public_headers",
    hdrs = [":header_files"],
    includes = ["include"],
)

# Each library has a twin for tests, whose CUDA device is the emulation.
VARIANTS = [
    "",
    "_emulated",
]

# Everything but files and networks. Needs only libc, libm and OpenMP.
[cc_library(
    name = "engine" + variant,
    testonly = bool(variant),
    deps = [
        ":public_headers",
        "//conv",
        "//coords",
        "//features",
        "//kernelmap",
        "//runtime:runtime" + variant,
        "//voxelize",
    ],
) for variant in VARIANTS]

# For test cases that leave the choice of an engine to the binary that links them.
cc_library(
    name = "files_and_networks",
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//io",
        "//net",
    ],
)

[cc_library(
    name = "voxlace" + variant,
    testonly = bool(variant),
    deps = [
        ":engine" + variant,
        ":files_and_networks",
    ],
) for variant in VARIANTS]

# The second is the one that is installed. Until 1.0, each minor version has an ABI of its own.
[cc_binary(
    name = soname,
    linkopts = [
        "-Wl,-soname," + soname,
        "-Wl,--as-needed",
        "-Wl,--version-script=$(location //bazel:exports.lds)",
    ],
    linkshared = True,
    deps = [
        ":voxlace",
        "//bazel:exports.lds",
    ],
) for soname in [
    "libvoxlace.so",
    "libvoxlace.so.0.1",
]]

static_bundle(
    name = "static",
    library_name = "voxlace",
    deps = [":voxlace"],
)

# What tools/install/install.sh needs to have been built.
filegroup(
    name = "installed",
    srcs = [
        ":libvoxlace.so.0.1",
        ":static",
        "//cli:voxlace",
    ],
)
