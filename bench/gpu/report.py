"""Sets the library's times beside the peers', the card's peaks and the targets."""

from typing import Any

from workloads import PRECISIONS

Row = dict[str, Any]

ALGORITHMS = ["fused", "gemm"]
PEERS = ["spconv", "spconv_triton"]
LEGEND = """\
Times are the best run's, in ms. The ratio is the faster peer's time over fused, the default.
Networks start from points on the device. Ours end with features on the host; a peer's stay there.
The peak is the higher of the two above. "-" was not measured."""


def target_of(work: str) -> int | None:
    """The ratio that is aimed for on an H100."""
    return None if work.startswith("conv_") else 3 if work.startswith("map_") else 2


def gflops(row: Row) -> float:
    return float(1e3 * row["gflop"] / row["ms"])


def describe_peaks(rows: list[Row]) -> list[str]:
    lines = []
    for precision in PRECISIONS:
        peaks = [row for row in rows if (row["work"], row["precision"]) == ("peak", precision)]
        rates = ", ".join(f"{gflops(row):.1f} ({row['engine']})" for row in peaks)
        lines.append(f"Peak GFLOP/s in {precision}: {rates or '-'}")
    copies = [1e3 * row["gigabytes"] / row["ms"] for row in rows if row["work"] == "copy"]
    return lines + [f"Copy: {rate:.0f} GB/s, read and written" for rate in copies]


def verdict(ours: Row | None, peer: Row | None) -> str:
    if not ours or not peer:
        return "-"
    # A peer's voxelizer may round a few cells otherwise, or keep other voxels at its limit.
    rows = f" (rows: {ours['rows']} and {peer['rows']})"
    note = rows if abs(ours["rows"] - peer["rows"]) > 0.02 * ours["rows"] else ""
    ratio, target = peer["ms"] / ours["ms"], target_of(ours["work"])
    aim = f", target {target}x {'met' if ratio >= target else 'MISSED'}" if target else ""
    return f"{ratio:.2f}x{aim}{note}"


def describe(rows: list[Row]) -> list[str]:
    fastest: dict[tuple[str, str], dict[str, Row]] = {}
    for row in rows:
        engines = fastest.setdefault((row["work"], row["precision"]), {})
        engines[row["engine"]] = min(row, engines.get(row["engine"], row), key=lambda r: r["ms"])

    columns = "{:<30} {:<5} {:>9} {:>9} {:>9} {:>13} {:>7}  {}".format
    lines = [
        *describe_peaks(rows),
        "",
        columns("work", "", *ALGORITHMS, *PEERS, "of peak", "ratio"),
    ]
    for work in dict.fromkeys(work for work, _ in fastest if "/" in work):
        for precision in PRECISIONS:
            if not (engines := fastest.get((work, precision), {})):
                continue
            times = [f"{engines[e]['ms']:.3f}" if e in engines else "-" for e in ALGORITHMS + PEERS]
            ours = engines.get("fused")
            peers = [engines[name] for name in PEERS if name in engines]
            peer = min(peers, key=lambda row: row["ms"], default=None)
            peak = max(map(gflops, fastest.get(("peak", precision), {}).values()), default=0)
            share = f"{gflops(ours) / peak:.0%}" if ours and ours["gflop"] and peak else "-"
            lines.append(columns(work, precision, *times, share, verdict(ours, peer)))
    return [*lines, "", LEGEND]
