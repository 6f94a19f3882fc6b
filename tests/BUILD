load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE", "EMULATED_GPU")

# What every back end must pass. Each suite's own package runs the same objects on the CPU, and
# gpu/main.cc lists the few cases that do not apply to a GPU.
CONFORMANCE = [
    "//tests/detection:cases",
    "//tests/detection:golden_cases",
    "//tests/detectors:cases",
    "//tests/detectors:model_cases",
    "//tests/engine:cases",
    "//tests/engine:golden_cases",
    "//tests/net:cases",
    "//tests/operators:cases",
    "//tests/operators:golden_cases",
    "//tests/training:cases",
]

vlx_test(
    name = "gpu_emulated_test",
    size = "large",
    env = dict(
        BUSY_MACHINE,
        VLX_EMULATED = "1",
    ),
    shard_count = 4,
    tags = EMULATED_GPU,
    deps = CONFORMANCE + ["//tests/gpu:emulated"],
)

vlx_test(
    name = "gpu_test",
    size = "large",
    env = BUSY_MACHINE,
    tags = ["manual"],  # It needs --config=cuda, and fails without a GPU.
    deps = CONFORMANCE + ["//tests/gpu:real"],
)
