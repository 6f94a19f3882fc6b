load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:defs.bzl", "CXX_FLAGS")

cc_library(
    name = "emulation",
    testonly = True,
    srcs = glob([
        "device/*",
        "runtime/*",
    ]),
    hdrs = ["hooks.h"],
    copts = CXX_FLAGS + ["-ftree-vectorize"],
    includes = ["include"],
    linkopts = [
        "-Wl,--wrap=dlopen,--wrap=dlsym,--wrap=dlclose",
        "-Wl,--wrap=__asan_poison_memory_region,--wrap=__asan_unpoison_memory_region",
        "-ldl",
        "-pthread",
    ],
    linkstatic = True,
    textual_hdrs = glob(["include/**"]),
    visibility = ["//visibility:public"],
    alwayslink = True,
)
