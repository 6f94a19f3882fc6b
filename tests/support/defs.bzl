"""Libraries of test code."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:defs.bzl", "CXX_FLAGS")

# For a test's `env`. Tests run beside compilers, where OpenMP's spinning makes them far slower.
BUSY_MACHINE = {"OMP_WAIT_POLICY": "passive"}

# The `tags` of a test that `./dev test gpu` runs. The emulation reserves too many addresses for qemu.
EMULATED_GPU = ["emulated_gpu", "no_arm"]

def vlx_test_library(name, optimize = False, deps = [], **kwargs):
    """Helpers or GoogleTest cases, linked whole into a vlx_test.

    Args:
      name: the library.
      optimize: for code that loops over data. Assertions compile several times faster without.
      deps: as for cc_library; GoogleTest is added.
      **kwargs: as for cc_library.
    """
    cc_library(
        name = name,
        testonly = True,
        alwayslink = True,
        copts = CXX_FLAGS + (["-O1"] if optimize else ["-O0", "-U_FORTIFY_SOURCE"]),
        linkstatic = True,
        deps = deps + ["//third_party/googletest:gtest_main"],
        **kwargs
    )
