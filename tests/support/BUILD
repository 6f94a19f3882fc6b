load("@rules_cc//cc:defs.bzl", "cc_library")
load(":defs.bzl", "vlx_test_library")

package(default_visibility = ["//tests:__subpackages__"])

# What a suite depends on: the harness, on the CPU. Needs only //:engine, so it runs on Arm.
vlx_test_library(
    name = "support",
    srcs = ["cpu_backend.cc"],
    deps = [
        ":harness",
        "//:engine",
    ],
)

# Leaves backend.h and the engine undefined: link cases with others to test another back end.
vlx_test_library(
    name = "harness",
    srcs = [
        "allocator.cc",
        "compare.cc",
        "executor.cc",
        "harness.cc",
    ],
    hdrs = [
        "allocator.h",
        "backend.h",
        "compare.h",
        "device_array.h",
        "executor.h",
        "harness.h",
    ],
    deps = [
        ":inputs",
        "//:public_headers",
    ],
)

# The engine's operators, from vectors to vectors.
vlx_test_library(
    name = "operators",
    srcs = [
        "frame.cc",
        "gapped_matrix.cc",
        "voxels.cc",
    ],
    hdrs = [
        "frame.h",
        "gapped_matrix.h",
        "voxels.h",
    ],
    deps = [
        ":harness",
        ":operands",
    ],
)

vlx_test_library(
    name = "operands",
    srcs = ["operands.cc"],
    hdrs = ["operands.h"],
    deps = [
        ":inputs",
        "//:public_headers",
    ],
)

# Needs jansson: tag its dependents "no_arm".
vlx_test_library(
    name = "golden",
    srcs = ["golden.cc"],
    hdrs = ["golden.h"],
    deps = [
        ":harness",
        "//:files_and_networks",
        "//third_party/jansson",
    ],
)

# Handles, and seeded and shared inputs: for benchmarks too.
cc_library(
    name = "inputs",
    srcs = [
        "coords.cc",
        "environment.cc",
    ],
    hdrs = [
        "coords.h",
        "environment.h",
        "handles.h",
        "random.h",
    ],
    data = ["BUILD"],  # Its real path leads to ../shared.
    linkstatic = True,
    visibility = [
        "//bench:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//:public_headers"],
)
