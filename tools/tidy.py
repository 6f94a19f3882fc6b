"""Runs clang-tidy on the given sources, once for each way in which Bazel compiles them.

Also writes compile_commands.json, for editors.
"""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

GCC_ONLY = ("-fno-canonical-system-headers", "-Wno-free-nonheap-object", "-frandom-seed=", "-MD")
INSTRUMENTATION = ("-fsanitize", "-fno-sanitize", "--param")
# A .cu file is checked as the emulation compiles it, but without the file that Bazel wraps it in.
WRAPPER = re.compile(r".*_cpp/(.*\.cu)\.cc")
AS_EMULATED = ["-xc++", "-include", "cuda_runtime.h", "-include", "emulation/ptx.h"]


class Compilation(NamedTuple):
    source: str
    flags: tuple[str, ...]


def for_clang(arguments: list[str]) -> Compilation:
    source = ""
    flags: list[str] = []
    words = iter(arguments[1:])
    for word in words:
        if word == "-c":
            source = next(words)
        elif word in ("-o", "-MF"):
            next(words)
        elif word == "-isystem":
            # Bazel passes the public headers as a system's, in which nothing is reported.
            folder = next(words)
            flags += ["-I" if folder == "include" else word, folder]
        elif not word.startswith(GCC_ONLY + INSTRUMENTATION):
            flags.append(word)
    if wrapped := WRAPPER.fullmatch(source):
        return Compilation(wrapped[1], (*flags, *AS_EMULATED))
    return Compilation(source, tuple(flags))


def list_compilations() -> list[Compilation]:
    query = ["bazel", "aquery", "--output=jsonproto", 'mnemonic("CppCompile", //...)']
    query += ["--noshow_progress", "--ui_event_filters=-info"]
    graph = json.loads(subprocess.run(query, stdout=subprocess.PIPE, check=True).stdout)
    return sorted({for_clang(action["arguments"]) for action in graph["actions"]})


def write_database(compilations: list[Compilation]) -> None:
    entries = [
        {"directory": str(Path.cwd()), "file": source, "arguments": ["clang", *flags, source]}
        for source, flags in compilations
    ]
    Path("compile_commands.json").write_text(json.dumps(entries, indent=1))


def tidy(compilation: Compilation) -> list[str]:
    """Returns the findings, each with its notes."""
    command = ["clang-tidy", "--quiet", compilation.source, "--", *compilation.flags]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode == 0:
        return []
    findings = re.split(r"^(?=\S+:\d+:\d+: error: )", run.stdout, flags=re.MULTILINE)
    return [finding for finding in findings if finding] or [f"{compilation.source}: {run.stderr}"]


def main(sources: set[str]) -> int:
    compilations = list_compilations()
    write_database(compilations)
    unbuilt = sources - {compilation.source for compilation in compilations}
    findings = {f"{source}: error: no target compiles it\n" for source in unbuilt}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # A header's findings come again with every source that includes it.
        findings.update(*pool.map(tidy, [c for c in compilations if c.source in sources]))
    print("".join(sorted(findings)) + f"clang-tidy: {len(findings)} findings")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main(set(sys.argv[1:])))
