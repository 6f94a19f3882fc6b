"""Prints the library's line coverage by folder, and fails under the floor.

gcovr 5 cannot merge a function that is written once for each instruction set, so this reads
gcov's own JSON. A line counts as run if any variant ran it.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

FLOOR_PERCENT = 90


def count_lines(objects: Path) -> Counter[tuple[str, int]]:
    """How often each line ran."""
    counts: Counter[tuple[str, int]] = Counter()
    for data in objects.rglob("*.gcda"):
        command = ["gcov", "--json-format", "--stdout", str(data)]
        report = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        for file in report["files"]:
            path = Path(file["file"])
            if path.is_absolute():  # A system header.
                continue
            for line in file["lines"]:
                counts[str(path), line["line_number"]] += line["count"]
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("objects", type=Path, help="the folder of gcov's notes and counts")
    parser.add_argument("missed", type=Path, help="where to list the lines that never ran")
    arguments = parser.parse_args()

    counts = count_lines(arguments.objects)
    lines: Counter[str] = Counter()
    run: Counter[str] = Counter()
    with arguments.missed.open("w") as missed:
        for (name, number), count in sorted(counts.items()):
            for folder in (name.split("/")[0], "total"):
                lines[folder] += 1
                run[folder] += count > 0
            if count <= 0:
                text = Path(name).read_text().splitlines()[number - 1]
                print(f"{name}:{number}: {text.strip()}", file=missed)
    for folder in sorted(lines, key=lambda name: (name == "total", name)):
        percent = 100 * run[folder] / lines[folder]
        print(f"{folder:10} {run[folder]:6} of {lines[folder]:6} lines {percent:6.1f}%")
    if not lines or 100 * run["total"] < FLOOR_PERCENT * lines["total"]:
        print(f"coverage: the total is under {FLOOR_PERCENT}%")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
