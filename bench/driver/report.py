"""The figures as text: a line for each row, and the documentation's table."""

import math
import statistics
from collections.abc import Iterable

from .targets import MEASURES, PEERS, Group, Results, Row, Section

TABLE_START = "<!-- The table is written by ./dev bench --write. -->\n"
TABLE_END = "<!-- End of the table. -->\n"


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, or else every whole one."""
    whole_digits = math.floor(math.log10(abs(value))) + 1 if value else 1
    return f"{value:.{max(0, digits - whole_digits)}f}"


def span(values: Iterable[float], digits: int = 3) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(number(x, digits) for x in ordered[:1] + ordered[-1:]))


def figure(name: str, rows: list[Row], results: Results) -> str:
    measure = MEASURES[name]
    scale = 100 if measure.unit == "%" else 1
    values = [scale * x for row in rows if (x := measure.of(row, results)) is not None]
    return f"{span(values)}{measure.unit} {measure.meaning}" if values else ""


def target(name: str, value: float) -> str:
    measure = MEASURES[name]
    amount = 100 * value if measure.unit == "%" else value
    return f"{'≥' if measure.higher_is_better else '≤'} {amount:g}{measure.unit}"


def figures(rows: list[Row], results: Results) -> str:
    return ", ".join(filter(None, (figure(name, rows, results) for name in rows[0].targets)))


def targets(row: Row) -> str:
    return ", ".join(target(name, goal) for name, goal in row.targets.items() if goal is not None)


def verdict(row: Row, results: Results) -> bool | None:
    """Whether the row meets all its targets; None without a target, or without its figure."""
    verdicts = []
    for name, goal in row.targets.items():
        if goal is not None:
            value = MEASURES[name].of(row, results)
            verdicts.append(None if value is None else MEASURES[name].meets(value, goal))
    return None if not verdicts or None in verdicts else all(verdicts)


def fastest_peer(row: Row, results: Results, tuned: bool) -> str:
    times = [time for time in row.peer_times(results) if time.tuned == tuned]
    return f"{number(times[0].ms)} {PEERS[times[0].peer]}" if times else ""


def line(row: Row, results: Results) -> str:
    result = results[row.name]
    if "error" in result:
        return f"  {'':6} {row.name:50} {result['error']}"
    mark = {True: "met", False: "MISSED", None: ""}[verdict(row, results)]
    time = f"{number(result['best_ms'])} ms" if "best_ms" in result else ""
    notes = [figures([row], results), f"target {targets(row)}" if targets(row) else ""]
    if "of_peak" in row.targets:
        notes.append(f"peak {result['peak']:.0f} GFLOP/s")
    if "of_copy" in row.targets:
        notes.append(f"copy {result['copy_GB/s']:.0f} GB/s")
    peers = {kind: fastest_peer(row, results, kind == "tuned") for kind in ("tuned", "stock")}
    notes += [f"{kind} {peer}" for kind, peer in peers.items() if peer]
    return f"  {mark:6} {row.name:50} {time:>10}  {'; '.join(filter(None, notes))}".rstrip()


def tally(rows: list[Row], results: Results) -> str:
    verdicts = [verdict(row, results) for row in rows if targets(row)]
    text = f"{verdicts.count(True)} of {len(verdicts)} rows with a target meet it"
    return text + (f"; {verdicts.count(None)} lack a figure." if None in verdicts else ".")


def table_cells(group: Group, results: Results) -> list[str]:
    rows, first = group.rows, group.rows[0]
    verdicts = [verdict(row, results) for row in rows]
    met = f"{verdicts.count(True)} of {len(rows)}"
    if len(set(verdicts)) == 1:
        met = {True: "yes", False: "**no**", None: ""}[verdicts[0]]
    return [
        group.label,
        span(results[row.name]["best_ms"] for row in rows if "best_ms" in results[row.name]),
        *(fastest_peer(first, results, tuned) for tuned in (True, False)),
        figures(rows, results) or ("not measured" if first.targets else ""),
        targets(first),
        met,
    ]


def table(sections: list[Section], results: Results) -> str:
    heads = ["Work", "voxlace, ms", "Tuned peer, ms", "Stock peer, ms", "Result", "Target", "Met"]
    lines = [heads, ["---"] * len(heads)]
    for section in sections:
        lines.append([f"**{section.title}**"] + [""] * (len(heads) - 1))
        lines += [table_cells(group, results) for group in section.groups]
    rows = [row for section in sections for row in section.rows]
    default = [
        results[r.name] for r in rows if not {"avx2", "bf16", "threads:1"} & {*r.name.split("/")}
    ]
    peak, copy = (
        statistics.median(result[name] for result in default if name in result)
        for name in ("peak", "copy_GB/s")
    )
    text = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    return (
        f"\n{text}\n{tally(rows, results)} A line with a range stands for several rows.\n"
        f"The median peak was {peak:.0f} GFLOP/s in float32, and the median copy moved"
        f" {copy:.0f} GB/s.\n\n"
    )


def with_table(page: str, text: str) -> str:
    start, end = page.index(TABLE_START) + len(TABLE_START), page.index(TABLE_END)
    return page[:start] + text + page[end:]
