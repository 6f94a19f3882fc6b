"""Runs the fuzz targets that --config=fuzz built, and writes a JUnit report.

Without SECONDS, each gets a fixed seed, a fixed number of runs and only the seeds. With them, each
goes on from its corpus in out/fuzz/. A finding is saved there too; give its path to the target to
see it again.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import seeds

HERE = Path("tests/fuzz")
OUT = Path("out/fuzz")
REPORT = Path("out/tests/fuzz.xml")
SHORT_RUNS = {"description": 5000, "manager": 3000, "cloud": 10000, "safetensors": 20000}
# A greedy or a slow input is a finding too. The sanitizers take their share of both.
LIMITS = ["-max_len=4096", "-malloc_limit_mb=100", "-rss_limit_mb=1024", "-timeout=20"]


def fuzz(target: str, seconds: int | None) -> ElementTree.Element:
    log = OUT / f"{target}.log"
    with tempfile.TemporaryDirectory() as scratch, log.open("w") as stream:
        corpus = OUT / target if seconds else Path(scratch)
        corpus.mkdir(exist_ok=True)
        for number, seed in enumerate(seeds.make(target)):
            (corpus / f"seed-{number}").write_bytes(seed)
        # Among the compared values from which libFuzzer learns are addresses, which would vary.
        short = ["-seed=1", f"-runs={SHORT_RUNS[target]}", "-reload=0", "-use_cmp=0"]
        command = [f"bazel-bin/{HERE}/{target}", *LIMITS, f"-dict={HERE}/words/{target}.dict"]
        command += [f"-max_total_time={seconds}"] if seconds else short
        command += [f"-artifact_prefix={OUT}/{target}-", str(corpus)]
        command += map(str, HERE.glob(f"seeds/{target}"))
        environment = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ}
        run = subprocess.run(command, stderr=stream, env=environment, check=False)
    lines = log.read_text(errors="replace").splitlines()
    case = ElementTree.Element("testcase", classname="fuzz", name=target)
    if run.returncode:
        ElementTree.SubElement(case, "failure", message=f"see {log}")
    shown = [line for line in lines if "\tDONE" in line]
    shown = shown or [line for line in lines if not line.startswith(("#", "\tNEW_FUNC", "INFO"))]
    print(f"{target}:", "\n".join(shown), flush=True)
    return case


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("seconds", nargs="?", type=int, metavar="SECONDS", help="for each target")
    parser.add_argument("--only", choices=SHORT_RUNS, help="one target")
    arguments = parser.parse_args()
    OUT.mkdir(parents=True, exist_ok=True)
    REPORT.parent.mkdir(exist_ok=True)
    targets = [arguments.only] if arguments.only else list(SHORT_RUNS)
    suite = ElementTree.Element("testsuite")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        suite.extend(list(pool.map(lambda target: fuzz(target, arguments.seconds), targets)))
    ElementTree.ElementTree(suite).write(REPORT)
    return 0 if suite.find("*/failure") is None else 1


if __name__ == "__main__":
    sys.exit(main())
