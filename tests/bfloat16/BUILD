load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE")

[vlx_test(
    name = name,
    srcs = [name + ".cc"],
    env = BUSY_MACHINE,
    tags = tags,
    deps = [
        "//tests/net:networks",
        "//tests/support",
        "//tests/support:golden",
    ],
) for name, tags in {
    "golden_test": ["no_arm"],
    "layers_test": [],
}.items()]
