load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "vlx_test_library")

vlx_test_library(
    name = "tours",
    srcs = [
        "engine_tours.cc",
        "log.cc",
        "network_tours.cc",
    ],
    hdrs = ["tours.h"],
    deps = [
        "//:files_and_networks",
        "//tests/support",
    ],
)

vlx_test_library(
    name = "cases",
    srcs = [
        "memory_test.cc",
        "rare_cases_test.cc",
        "writers_test.cc",
    ],
    linkopts = ["-Wl,--wrap=open,--wrap=fdopen,--wrap=fsync,--wrap=rename"],
    deps = [
        ":tours",
        "//tests/net:networks",
        "//third_party/jansson",
    ],
)

vlx_test(
    name = "trust_test",
    data = [
        "network_tours.cc",
        "//:header_files",
        "//cli:voxlace",
    ],
    tags = ["no_arm"],  # It starts a program, which qemu would not follow.
    deps = [":cases"],
)

vlx_test_library(
    name = "thread_cases",
    srcs = ["threads_test.cc"],
    deps = [":tours"],
)

# For `./dev test tsan`.
vlx_test(
    name = "threads_test",
    tags = ["manual"],
    deps = [":thread_cases"],
)
