load("//bazel:defs.bzl", "vlx_test")
load("//tests/support:defs.bzl", "BUSY_MACHINE", "vlx_test_library")

vlx_test_library(
    name = "toy",
    srcs = [
        "toy_memory.cc",
        "toy_operators.cc",
    ],
    hdrs = ["toy.h"],
    optimize = True,
    deps = ["//:public_headers"],
)

vlx_test_library(
    name = "cases",
    srcs = [
        "fallback_test.cc",
        "toy_backend.cc",
    ],
    hdrs = ["toy_backend.h"],
    deps = [
        ":toy",
        "//:voxlace",
        "//examples/street",
        "//tests/engine:scenes",
    ],
)

# These take long, and size changes nothing about staging.
SLOW = [
    "*Large*",
    "Backbone.*",
    "RefusedAllocation.LeaksNothing*",
]

# These expect a call to run out of the device's memory, of which the CPU takes none.
NEED_DEVICE_SCRATCH = [
    "Boxes.AWorkspaceOfTheQueriedSize*",
    "ContextArena.AFixedOne*",
    "Workspace.LeavesTheContextUntouched",
]

# These take long too, so only the toy with memory of its own runs them.
ONCE_IS_ENOUGH = [
    "Every*.LeaksNothing*",
    "EveryTrainer.ReachesTheSameBits*",
]

LEFT_OUT = {
    "host": SLOW + ONCE_IS_ENOUGH,
    "own": SLOW + NEED_DEVICE_SCRATCH,
}

# The suites of every back end, on the toy.
[vlx_test(
    name = memory + "_memory_test",
    args = ["--gtest_filter=-" + ":".join(left_out)],
    data = ["//models"],
    env = dict(
        BUSY_MACHINE,
        VLX_TOY_MEMORY = memory,
    ),
    tags = ["no_arm"],  # It would only be slow: nothing in it depends on the processor.
    deps = [
        ":cases",
        "//tests/detection:cases",
        "//tests/engine:cases",
        "//tests/net:cases",
        "//tests/operators:cases",
        "//tests/training:cases",
    ],
) for memory, left_out in LEFT_OUT.items()]
