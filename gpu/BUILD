load(":defs.bzl", "gpu_library")

TABLE = [
    "attach.c",
    "attach.h",
]

gpu_library(
    name = "gpu",
    srcs = TABLE[:1],
    hdrs = TABLE[1:],
    gpu_deps = [
        ":base",
        "//gpu/conv",
        "//gpu/coords",
        "//gpu/detection",
        "//gpu/features",
        "//gpu/kernelmap",
        "//gpu/planes",
        "//gpu/voxelize",
    ],
    visibility = ["//runtime:__pkg__"],
)

# What every folder builds on.
gpu_library(
    name = "base",
    srcs = glob(
        [
            "*.c",
            "*.cu",
        ],
        exclude = TABLE,
    ),
    hdrs = glob(
        [
            "*.cuh",
            "*.h",
        ],
        exclude = TABLE,
    ),
    deps = ["//core"],
)
