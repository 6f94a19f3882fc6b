load("//bazel:defs.bzl", "vlx_c_binary", "vlx_c_library")

vlx_c_library(
    name = "harness",
    srcs = ["harness.c"],
    hdrs = ["harness.h"],
    deps = ["//:voxlace"],
)

vlx_c_library(
    name = "json_mutator",
    srcs = ["json_mutator.c"],
    deps = [
        ":harness",
        "//third_party/jansson",
    ],
)

TARGETS = {
    "cloud": [],
    "description": [":json_mutator"],
    "manager": ["//bench/plain"],
    "safetensors": [":json_mutator"],
}

# Any compiler checks these.
[vlx_c_library(
    name = name + "_target",
    srcs = glob([
        name + ".c",
        name + "/*",
    ]),
    deps = [":harness"] + deps,
) for name, deps in TARGETS.items()]

[vlx_c_binary(
    name = name,
    linkopts = ["-fsanitize=fuzzer"],
    tags = ["manual"],  # They need --config=fuzz.
    deps = [name + "_target"],
) for name in TARGETS]
