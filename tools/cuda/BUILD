exports_files(["check_spills.sh"])
