package(default_visibility = ["//visibility:public"])

exports_files(["exports.lds"])

config_setting(
    name = "sanitized",
    define_values = {"sanitize": "on"},
)

config_setting(
    name = "cuda",
    define_values = {"cuda": "on"},
)

# No platform has this value. Debian's Bazel lacks @platforms//:incompatible.
constraint_setting(name = "never")

constraint_value(
    name = "incompatible",
    constraint_setting = ":never",
)

platform(
    name = "linux_aarch64",
    constraint_values = [
        "@platforms//cpu:aarch64",
        "@platforms//os:linux",
    ],
)

# Presents the auto-detected toolchain, which --config=aarch64 points at the cross compiler,
# as one for aarch64. WORKSPACE mode on an x86-64 host only.
toolchain(
    name = "aarch64_cross",
    tags = ["manual"],
    target_compatible_with = ["@platforms//cpu:aarch64"],
    toolchain = "@local_config_cc//:cc-compiler-k8",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
