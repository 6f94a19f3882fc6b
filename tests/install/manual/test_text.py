"""Holds the manual's links, names and repeated figures against the source."""

import re

import pytest
from pages import PAGES, prose, read
from shell import ROOT, run

FILES = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines()
FOLDERS = {name.split("/")[0] for name in FILES if "/" in name}
COMMANDS = ["run", "info", "selftest", "bench peak", "bench kernel-map"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    return [link for link in re.findall(r"\]\((.*?)\)", prose(page)) if "://" not in link]


def quoted(page):
    return re.findall(r"`([^`]+)`", prose(page))


def options(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


def rows(page):
    lines = re.findall(r"^\| (.*) \|$", read(page), re.MULTILINE)
    return [[cell.strip() for cell in line.split("|")] for line in lines]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES)
def test_paths_and_c_names_exist(page):
    headers = "".join(read(name) for name in FILES if name.startswith("include/"))
    known = set(re.findall(r"\w+", headers + read("dev") + read("core/parallel.h")))
    for text in quoted(page):
        assert set(re.findall(r"\b(?:vlx|VLX)_\w+", text)) <= known
        if re.fullmatch(r"[\w.-]+/[\w./*-]*", text) and text.split("/")[0] in FOLDERS:
            assert [*ROOT.glob(text), *ROOT.glob(f"tests/{text}")], text


def test_the_readme_lists_every_page():
    assert set(PAGES) - set(links("README.md")) == {"README.md"}


def test_the_source_names_only_pages_that_exist():
    names = run("git", "grep", "-IohE", r"\bdocs/[a-z/-]+\.[a-z]+", cwd=ROOT).split()
    assert names
    assert {name for name in names if not (ROOT / name).is_file()} == set()


def test_the_command_line_has_the_options_of_its_page(prefix):
    helps = (run(prefix / "bin/voxlace", *command.split(), "--help") for command in COMMANDS)
    assert options("".join(helps)) - {"--help"} == options(read("docs/cli.md"))


def test_every_model_is_listed():
    assert {path.stem for path in ROOT.glob("models/*.json")} <= set(quoted("docs/models.md"))


def test_the_readme_repeats_the_measured_figures():
    measured = {row[0]: row for row in rows("docs/performance.md")}
    repeated = [row for row in rows("README.md") if row[1][0].isdigit()]
    assert repeated
    for work, time, *ratios in repeated:
        assert time == measured[work][1], work
        assert set(filter(None, ratios)) <= set(measured[work][4].split()), work
