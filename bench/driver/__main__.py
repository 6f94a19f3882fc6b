"""Times voxlace, and prints each figure beside its target. A missed target is not a failure."""

import argparse
import json
import os
import re
import sys
import time

from . import chart, report, sources, targets
from .neon import Neon
from .sources import ROOT, Modules, Program, ProgramError, Script, Source
from .targets import PEERS, Results, Row, Section

SAVED = ROOT / "out/bench/results.json"
PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/images/speed.svg"
QUICK_SECONDS = 0.02


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--peers", action="store_true", help="time them too, with VLX_PEER_PYTHON if that is set")
    add("--quick", action="store_true", help="take rough figures, and do not save them")
    add("--only", metavar="PATTERN", default="", help="the rows in whose names it is found")
    add("--saved", action="store_true", help=f"measure nothing: use {SAVED.relative_to(ROOT)}")
    add("--write", action="store_true", help="rewrite the table and the chart from what is saved")
    options = parser.parse_args()
    try:
        re.compile(options.only)
    except re.error as error:
        parser.error(f"--only takes a regular expression: {error}")
    if options.write and options.quick:
        parser.error("--quick saves nothing for --write to use")
    if not sources.HAVE_SHARED and (options.write or options.peers):
        parser.error(f"--write and --peers need the real scans, and {sources.SHARED} lacks them")
    return options


def own_sources() -> list[Source]:
    modules = [
        Modules("modules", "voxlace", name, sys.executable) for name in ("minkowski", "spconv")
    ]
    return [Program("engine"), Program("boxes"), Neon(), Script("numpy_api"), *modules]


def peer_sources() -> list[Source]:
    python = os.environ.get("VLX_PEER_PYTHON", sys.executable)
    script = sources.peers(python)
    present = {name.split("/")[1] for name in script.names}
    for peer in PEERS.keys() - present:
        print(f"{PEERS[peer]} is not timed: {python} cannot import it.")
    return [script, *(Modules("peer", peer, peer, python) for peer in sorted(present - {"mmcv"}))]


def needs(row: Row) -> list[str]:
    peers = [f"peer/{peer}/{row.work}" for peer in PEERS] if "over_peer" in row.targets else []
    return [row.name, *filter(None, [row.base]), *peers]


def measure(rows: list[Row], seconds: float, programs: list[Source], fresh: Results) -> None:
    """Adds to `fresh` what the rows need and it lacks, each from the first program that has it."""
    wanted = {name for row in rows for name in needs(row)}
    for program in programs:
        if names := [name for name in program.names if name in wanted and name not in fresh]:
            try:
                fresh |= program.measure(names, seconds)
            except ProgramError as error:
                print(error, file=sys.stderr)
                fresh |= {name: {"error": "its program failed"} for name in names}


def save(results: Results) -> None:
    SAVED.parent.mkdir(parents=True, exist_ok=True)
    temporary = SAVED.with_suffix(".new")
    temporary.write_text(json.dumps(results, indent=1, sort_keys=True))
    temporary.replace(SAVED)


def failures(results: Results) -> list[str]:
    errors = {name: result["error"] for name, result in results.items() if "error" in result}
    return [name for name, error in errors.items() if not error.startswith("unsupported: ")]


def write(sections: list[Section], results: Results) -> None:
    names = [row.name for section in sections for row in section.rows]
    failed = failures(results)
    if absent := [name for name in names if name not in results or name in failed]:
        sys.exit(f"bench: nothing is written, for {len(absent)} rows lack figures: {absent[0]} ...")
    charted = [group for section in sections for group in section.groups if group.chart_label]
    PAGE.write_text(report.with_table(PAGE.read_text(), report.table(sections, results)))
    CHART.write_text(chart.draw(charted, results))
    print(f"Wrote {PAGE.relative_to(ROOT)} and {CHART.relative_to(ROOT)}.")


def main() -> None:
    options, start = parse_options(), time.monotonic()
    programs = own_sources()
    names = [name for program in programs for name in program.names]
    sections = targets.load(ROOT / "bench/targets.toml", names, sources.HAVE_SHARED)
    if options.peers:
        programs += peer_sources()
    results: Results = json.loads(SAVED.read_text()) if SAVED.exists() else {}
    fresh: Results = {}
    shown: list[Row] = []
    for section in sections:
        if section.stand_in and sources.HAVE_SHARED and not options.only:
            continue
        rows = [row for row in section.rows if re.search(options.only, row.name)]
        if not options.saved:
            measure(rows, QUICK_SECONDS if options.quick else section.seconds, programs, fresh)
            results |= fresh
            if not options.quick:
                save(results)
        if rows := [row for row in rows if row.name in results]:
            print(section.title, *(report.line(row, results) for row in rows), sep="\n", flush=True)
        shown += rows
    if not shown:
        sys.exit(f'bench: no {"saved " * options.saved}row is named like "{options.only}"')
    print(f"{report.tally(shown, results)} It took {time.monotonic() - start:.0f} s.")
    if options.write:
        write([section for section in sections if not section.stand_in], results)
    if failed := failures(fresh):
        sys.exit(f"bench: these failed: {' '.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except ProgramError as error:
        sys.exit(f"bench: {error}")
