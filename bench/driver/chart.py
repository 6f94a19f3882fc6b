"""docs/images/speed.svg: for each headline row, our time as a share of the fastest peer's."""

from html import escape

from .report import number
from .targets import PEERS, TIMES, Group, Results, over_peer

WIDTH, MARGIN, TOP, ROW_HEIGHT = 760, 24, 66, 44
BARS_LEFT, BARS_WIDTH, BAR_HEIGHT = 262, 262, 13
INK, MUTED, OURS, THEIRS = "#1f2328", "#59636e", "#0b6bcb", "#c4ccd4"


def text(x: float, y: float, words: str, size: int, colour: str, more: str = "") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" font-size="{size}" fill="{colour}"'
    return f"<text {place}{more}>{escape(words)}</text>"


def bar(y: float, share: float, colour: str, words: str, ink: str) -> list[str]:
    width = BARS_WIDTH * share
    size = f'width="{width:.1f}" height="{BAR_HEIGHT}" rx="2"'
    return [
        f'<rect x="{BARS_LEFT}" y="{y}" {size} fill="{colour}"/>',
        text(BARS_LEFT + width + 6, y + BAR_HEIGHT - 2, words, 12, ink),
    ]


def draw(groups: list[Group], results: Results) -> str:
    height, bold = TOP + ROW_HEIGHT * len(groups) + 8, ' font-weight="600"'
    title = "Time against the fastest peer"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" role="img">',
        f"<title>{title}</title>",
        f'<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>',
        text(MARGIN, 32, title, 16, INK, bold),
        text(MARGIN, 50, "On the CPU, in float32. Shorter is faster.", 12, MUTED),
    ]
    for index, group in enumerate(groups):
        row, y = group.rows[0], TOP + ROW_HEIGHT * index
        ours, peer = results[row.name]["best_ms"], row.peer_times(results)[0]
        longest, middle = max(ours, peer.ms), y + BAR_HEIGHT + 6
        theirs = f"{PEERS[peer.peer]} {number(peer.ms, 2)} ms"
        ratio = number(over_peer(row, results), 2) + TIMES
        parts += [
            text(MARGIN, middle, group.chart_label or group.label, 13, INK),
            *bar(y, ours / longest, OURS, f"voxlace {number(ours, 2)} ms", OURS),
            *bar(y + BAR_HEIGHT + 3, peer.ms / longest, THEIRS, theirs, MUTED),
            text(WIDTH - MARGIN, middle + 1, ratio, 17, OURS, f'{bold} text-anchor="end"'),
        ]
    return "\n".join([*parts, "</svg>\n"])
