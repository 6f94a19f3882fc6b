"""Adds up the cases of Bazel and pytest runs. Bazel counts binaries, and calls a skip a pass."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

Outcome = Literal["passed", "failed", "skipped"]


class Case(NamedTuple):
    name: str
    outcome: Outcome


def outcome_of(case: ElementTree.Element) -> Outcome:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    if case.find("skipped") is not None or case.get("status") == "notrun":
        return "skipped"
    return "passed"


def cases_of_report(label: str, path: Path) -> list[Case]:
    """Reads a JUnit file."""
    try:
        report = ElementTree.parse(path)
    except (OSError, ElementTree.ParseError):
        return [Case(f"{label} left no report", "failed")]
    return [
        Case(f"{label} {case.get('classname', '')}.{case.get('name')}", outcome_of(case))
        for case in report.iter("testcase")
    ]


def cases_of_result(label: str, result: dict[str, Any]) -> list[Case]:
    """The cases of one run of a binary, which may have crashed before or after its report."""
    uris = {output["name"]: output["uri"] for output in result.get("testActionOutput", [])}
    cases = cases_of_report(label, Path(unquote(urlparse(uris.get("test.xml", "")).path)))
    if result.get("status") != "PASSED" and all(case.outcome != "failed" for case in cases):
        cases.append(Case(f"{label} ended with {result.get('status')}", "failed"))
    return cases


def cases_of_run(path: Path) -> Iterator[Case]:
    """Reads a JUnit file, or one that Bazel's --build_event_json_file wrote."""
    if path.suffix == ".xml":
        yield from cases_of_report(path.stem, path) or [Case("no test was run", "failed")]
        return
    waiting: set[str] = set()
    finished: set[str] = set()
    for line in path.read_text().splitlines() if path.exists() else []:
        event = json.loads(line)
        if "testSize" in event.get("configured", {}):
            waiting.add(event["id"]["targetConfigured"]["label"])
        elif "testResult" in event:
            label = event["id"]["testResult"]["label"]
            finished.add(label)
            yield from cases_of_result(label, event["testResult"])
        elif event.get("aborted", {}).get("reason") == "SKIPPED":  # Not for this platform.
            finished.update(target.get("label") for target in event["id"].values())
    for label in sorted(waiting - finished):
        yield Case(f"{label} did not build", "failed")
    if not waiting:
        yield Case("no test was run", "failed")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="build event files and JUnit files")
    parser.add_argument("--label", help="a word to put before the counts")
    parser.add_argument("--forbid-skips", action="store_true", help="count a skip as a failure")
    parser.add_argument("--failed-step", action="append", default=[], help="count one failure")
    arguments = parser.parse_args()

    counts: dict[Outcome, int] = {"passed": 0, "failed": 0, "skipped": 0}
    for path in arguments.runs:
        for name, outcome in cases_of_run(path):
            counts["failed" if outcome == "skipped" and arguments.forbid_skips else outcome] += 1
            if outcome != "passed":
                print(f"{outcome.upper()} ({path.stem}): {name}")
    for step in arguments.failed_step:
        counts["failed"] += 1
        print(f"FAILED: {step}")
    label = f"{arguments.label}: " if arguments.label else ""
    print(label + ", ".join(f"{count} {outcome}" for outcome, count in counts.items()))
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
