load("//bazel:cuda.bzl", "cuda_library")
load("//bazel:defs.bzl", "vlx_test")
load("//tests/emulation:defs.bzl", "emulated_cuda_library", "headers_of")
load("//tests/support:defs.bzl", "EMULATED_GPU", "vlx_test_library")

SOURCES = [
    "features.cu",
    "from_c.c",
    "twins.cu",
]

HEADERS = [
    "features.h",
    "from_c.h",
    "twins.h",
]

# For gpu/ptx.cuh.
headers_of(
    name = "emulated_ptx",
    testonly = True,
    library = "//gpu:base_emulated",
)

headers_of(
    name = "real_ptx",
    library = "//gpu:base",
)

emulated_cuda_library(
    name = "emulated",
    srcs = SOURCES,
    hdrs = HEADERS,
    deps = [":emulated_ptx"],
)

vlx_test_library(
    name = "cases",
    srcs = glob(["*_test.cc"]) + ["support.h"],
    deps = [":emulated"],
)

vlx_test(
    name = "emulation_test",
    tags = EMULATED_GPU,
    deps = [":cases"],
)

cuda_library(
    name = "real",
    testonly = True,
    srcs = SOURCES,
    hdrs = HEADERS,
    deps = [":real_ptx"],
)

vlx_test(
    name = "device_test",
    srcs = [
        "features_test.cc",
        "support.h",
    ],
    tags = ["manual"],  # It needs a GPU.
    deps = [":real"],
)
