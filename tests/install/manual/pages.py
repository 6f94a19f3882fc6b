"""The manual's pages, as prose and fenced blocks."""

import re
from dataclasses import dataclass

from shell import ROOT

PAGES = sorted(
    str(path.relative_to(ROOT)) for glob in ("*.md", "docs/**/*.md") for path in ROOT.glob(glob)
)
FENCED = re.compile(r"^```(\w*)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)


@dataclass
class Block:
    place: str
    language: str
    code: str
    shown: str | None = None  # The output that the page shows for it.

    @property
    def file_name(self):
        match = re.match(r"(?://|#) ([\w.]+)\n", self.code)
        assert match, f"{self.place}: the first line must be a comment with the file's name"
        return match[1]


def read(page):
    return (ROOT / page).read_text()


def prose(page):
    return FENCED.sub("", read(page))


def blocks(page):
    text, found, end = read(page), [], 0
    for match in FENCED.finditer(text):
        line = text.count("\n", 0, match.start()) + 1
        if match[1] == "text" and found and not text[end : match.start()].strip():
            found[-1].shown = match[2]
        else:
            found.append(Block(f"{page}:{line}", *match.groups()))
        end = match.end()
    return found


def matches(shown, output):
    """Whether `output` is `shown`, in which "..." stands for anything."""
    return re.fullmatch(".*".join(map(re.escape, shown.split("..."))), output, re.DOTALL)
