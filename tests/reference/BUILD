load("//tests/support:defs.bzl", "vlx_test_library")

# The operators as their definitions read. Calls nothing in the library.
vlx_test_library(
    name = "reference",
    srcs = [
        "conv.cc",
        "differences.cc",
        "formulas.cc",
        "maps.cc",
        "routes.cc",
        "voxelize.cc",
    ],
    hdrs = [
        "conv.h",
        "differences.h",
        "formulas.h",
        "maps.h",
        "matrix.h",
        "routes.h",
        "voxelize.h",
    ],
    optimize = True,
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//bench/plain",
        "//tests/support:operands",
    ],
)
