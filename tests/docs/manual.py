"""Reads the README and docs/ as Markdown: their code blocks, links, headings and tables."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks_in(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, match.start(2)) + 1, *match.groups())
        for match in _FENCED.finditer(text)
    ]


def prose_in(page):
    return _FENCED.sub("", page.read_text())


def links_in(page):
    """Each local link's file, which is empty for the page itself, and its anchor."""
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_in(page))


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_in(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(page, root):
    """Those that lead nowhere, or out of `root`."""
    dead = []
    for name, anchor in links_in(page):
        target = (page.parent / name).resolve() if name else page
        found = target.exists() and target.is_relative_to(root)
        if not found or (anchor and anchor not in anchors_in(target)):
            dead.append(f"{page.name}: {name}#{anchor}")
    return dead


def section(page, heading):
    """The text under a heading, with its subsections."""
    level = heading.count("#")
    _, found, rest = prose_in(page).partition(f"\n{heading}\n")
    assert found, f"{page.name} has no heading '{heading}'"
    return re.split(rf"^#{{1,{level}}} ", rest, flags=re.MULTILINE)[0]


def rows_in(text, title):
    """The rows of the tables whose first column has this title, as dictionaries by column."""
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        titles, _, *rows = (_cells(line) for line in table.splitlines())
        if titles[0] == title:
            yield from (dict(zip(titles, row, strict=True)) for row in rows)


def _cells(line):
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
