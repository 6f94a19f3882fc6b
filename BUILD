load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel:defs.bzl", "static_bundle")

package(default_visibility = ["//visibility:public"])

# The rooms, from the top down. Each is visible only to those above it.
ROOMS = [
    "net",
    "io",
    "runtime",
    "conv",
    "voxelize",
    "detection",
    "kernelmap",
    "coords",
    "core",
]

[package_group(
    name = "above_" + room,
    packages = ["//"] + ["//" + upper for upper in ROOMS[:level]],
) for level, room in enumerate(ROOMS)]

cc_library(
    name = "public_headers",
    hdrs = glob(["include/voxlace/**/*.h"]),
    includes = ["include"],
)

# Everything but files and networks. Needs only libc, libm and OpenMP.
cc_library(
    name = "engine",
    deps = [
        ":public_headers",
        "//conv",
        "//coords",
        "//kernelmap",
        "//runtime",
        "//voxelize",
    ],
)

cc_library(
    name = "voxlace",
    deps = [
        ":engine",
        "//io",
        "//net",
    ],
)

cc_binary(
    name = "libvoxlace.so",
    linkopts = [
        "-Wl,-soname,libvoxlace.so",
        "-Wl,--as-needed",
    ],
    linkshared = True,
    deps = [":voxlace"],
)

static_bundle(
    name = "static",
    library_name = "voxlace",
    deps = [":voxlace"],
)
