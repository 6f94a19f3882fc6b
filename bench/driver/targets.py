"""The rows of bench/targets.toml, and the measures by which they are judged."""

import re
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

PEERS = {"spconv": "spconv", "minkowski": "MinkowskiEngine", "mmcv": "mmcv"}

# By benchmark, its counters or else its "error". A peer's are under "peer/PEER/WORK".
Results = dict[str, dict[str, Any]]


class PeerTime(NamedTuple):
    ms: float
    peer: str
    tuned: bool


@dataclass(frozen=True)
class Row:
    name: str
    base: str | None
    work: str
    tuned: dict[str, float]
    targets: dict[str, float | None]  # By measure.

    def peer_times(self, results: Results) -> list[PeerTime]:
        """Fastest first."""
        times = [PeerTime(ms, peer, True) for peer, ms in self.tuned.items()]
        stock = {peer: results.get(f"peer/{peer}/{self.work}", {}).get("best_ms") for peer in PEERS}
        times += [PeerTime(ms, peer, False) for peer, ms in stock.items() if ms]
        return sorted(times)


class Group(NamedTuple):
    """The rows that one pattern matches."""

    label: str
    chart_label: str | None
    rows: list[Row]


class Section(NamedTuple):
    title: str
    seconds: float  # To spend on each row.
    stand_in: bool
    groups: list[Group]

    @property
    def rows(self) -> list[Row]:
        return [row for group in self.groups for row in group.rows]


Formula = Callable[[Row, Results], float]


class Measure(NamedTuple):
    formula: Formula  # Raises LookupError without the figures.
    unit: str
    meaning: str
    higher_is_better: bool = False

    def of(self, row: Row, results: Results) -> float | None:
        try:
            return self.formula(row, results)
        except LookupError:
            return None

    def meets(self, value: float, target: float) -> bool:
        return value >= target if self.higher_is_better else value <= target


def counter(name: str) -> Formula:
    return lambda row, results: float(results[row.name][name])


def over_base(name: str) -> Formula:
    return lambda row, results: float(results[row.name][name] / results[row.base or ""][name])


def over_peer(row: Row, results: Results) -> float:
    return float(row.peer_times(results)[0].ms / results[row.name]["best_ms"])


def points_behind(row: Row, results: Results) -> float:
    return float(100 * (results[row.base or ""]["of_peak"] - results[row.name]["of_peak"]))


TIMES = "\N{MULTIPLICATION SIGN}"
MEASURES = {
    "over_peer": Measure(over_peer, TIMES, "the peer", True),
    "of_peak": Measure(counter("of_peak"), "%", "of peak", True),
    "faster": Measure(lambda *given: 1 / over_base("best_ms")(*given), TIMES, "as fast", True),
    "slower": Measure(over_base("best_ms"), TIMES, "the time"),
    "of_copy": Measure(counter("of_copy"), TIMES, "a copy's time"),
    "ns_per_row": Measure(counter("ns_per_row"), " ns", "a voxel"),
    "bytes_per_row": Measure(counter("bytes_per_row"), " bytes", "a voxel"),
    "time_growth": Measure(over_base("ns_per_row"), TIMES, "the time a voxel"),
    "memory_growth": Measure(over_base("bytes_per_row"), TIMES, "the memory a voxel"),
    "points_behind": Measure(points_behind, " points", "behind the widest set"),
    "per_multiply_add": Measure(counter("per_multiply_add"), "", "instructions a multiply-add"),
    "serial_share": Measure(counter("serial_share"), "%", "of a frame"),
    "p99_over_median": Measure(counter("p99_over_median"), TIMES, "the median"),
    "resident_MB": Measure(counter("resident_MB"), " MB", "resident"),
}


def load(path: Path, names: Iterable[str], complete: bool) -> list[Section]:
    """The rows among `names`. If those are `complete`, a pattern that matches none is an error."""
    file, known = tomllib.loads(path.read_text()), list(names)

    def make_row(match: re.Match[str], entry: dict[str, Any]) -> Row:
        stated = {key: entry[key] for key in entry if key in MEASURES}
        targets = stated | dict.fromkeys(entry.get("show", []))
        if unknown := (entry | targets).keys() - {
            "label",
            "chart",
            "show",
            "base",
            "work",
            *MEASURES,
        }:
            raise ValueError(f"{path}: {match.re.pattern} has the unknown {', '.join(unknown)}")
        base = match.expand(entry["base"]) if "base" in entry else None
        work = match.expand(entry.get("work", r"\g<0>"))
        return Row(match[0], base, work, file["tuned"].get(work, {}), targets)

    sections = []
    for section in file["section"]:
        groups = []
        for pattern, entry in section["rows"].items():
            matches = [match for name in known if (match := re.fullmatch(pattern, name))]
            if matches:
                rows = [make_row(match, entry) for match in matches]
                groups.append(Group(entry["label"], entry.get("chart"), rows))
            elif complete:
                raise ValueError(f"{path}: no benchmark is named like {pattern}")
        seconds, stand_in = section.get("seconds", 0.1), section.get("stand_in", False)
        sections.append(Section(section["title"], seconds, stand_in, groups))
    return sections
