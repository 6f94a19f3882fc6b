load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel:defs.bzl", "CXX_FLAGS")

# For this project's checks. A copy of the folder needs only CMakeLists.txt.
cc_binary(
    name = "live_detector",
    srcs = ["live_detector.cc"],
    copts = CXX_FLAGS,
    deps = ["//:voxlace"],
)
