exports_files(glob(["*.json"]))

filegroup(
    name = "models",
    srcs = glob(["*.json"]),
    visibility = ["//visibility:public"],
)
