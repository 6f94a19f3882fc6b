# Compiled as part of //runtime, whose backends.h it both needs and serves.
filegroup(
    name = "fallback",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    visibility = ["//runtime:__pkg__"],
)
