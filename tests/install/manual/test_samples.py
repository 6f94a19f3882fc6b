"""Runs every block of the manual. CONTRIBUTING.md says how."""

import re

import pytest
import stand_ins
from pages import PAGES, Block, blocks, prose
from reader import SUBSTITUTES, Reader, command_of

SET_UP = blocks("docs/tutorial.md")[0]


@pytest.fixture(scope="module")
def set_up(tmp_path_factory):
    reader = Reader.arrive(tmp_path_factory.mktemp("home"))
    reader.follow(SET_UP)
    stand_ins.bring(reader.folder)
    return reader


@pytest.fixture
def reader(set_up, tmp_path):
    return set_up.moved_to(tmp_path / "try")


def test_the_readme_needs_no_other_page(tmp_path):
    reader = Reader.arrive(tmp_path)
    for block in blocks("README.md"):
        reader.follow(block)


@pytest.mark.parametrize("page", [page for page in PAGES if page != "README.md" and blocks(page)])
def test_a_page_runs(page, reader):
    for block in blocks(page):
        if block != SET_UP:
            reader.follow(block)


@pytest.mark.parametrize("page", PAGES)
def test_no_block_is_overlooked(page):
    """Such as an indented one, or one with more than a language after its fence."""
    assert not re.findall(r".*(?:```|~~~).*|\n\n(?: {4}|\t).*", prose(page))


def test_each_substitute_has_a_reason_and_a_use():
    lines = [line for page in PAGES for block in blocks(page) for line in block.code.splitlines()]
    assert SUBSTITUTES.keys() <= set(map(command_of, lines))
    assert all(entry["reason"] and entry["instead"] for entry in SUBSTITUTES.values())


@pytest.mark.parametrize(
    ("language", "code", "shown", "complaint"),
    [
        ("rust", "fn main() {}\n", None, "no way to run"),
        ("text", "output without a command\n", None, "no way to run"),
        ("sh", "false && true\ntrue\n", None, "failed with 1"),
        ("sh", "echo one two\n", "one ... three\n", "It printed"),
        ("sh", "./dev test everything\n", None, "no step of .ci/run"),
        ("c", "// a.c\nint main(void) { int unused; }\n", None, "unused-variable"),
        ("python", "raise SystemExit(3)\n", None, "failed with 3"),
        ("json", "{}\n", None, "sample.json"),
    ],
)
def test_a_wrong_block_fails(reader, language, code, shown, complaint):
    with pytest.raises(AssertionError, match=complaint):
        reader.follow(Block("nowhere", language, code, shown))
