"""The manual's links and paths lead somewhere, and its index leads to every page."""

import re

import pytest

from docs.manual import PAGES, dead_links, links_in
from support.paths import ROOT

SOURCE_PATH = re.compile(r"(?<![\w/.-])(?:core|ops|plugins|sdk|tests|tools)/[\w/.*-]*[\w*]")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_and_anchor_resolves(page):
    assert dead_links(page, ROOT) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_path_in_the_source_exists(page):
    paths = SOURCE_PATH.findall(page.read_text())
    assert [path for path in paths if not any(ROOT.glob(path))] == []


def test_the_index_lists_every_page():
    listed = {name for name, _ in links_in(ROOT / "docs/index.md")}
    assert {page.name for page in PAGES} - listed == {"README.md", "index.md"}
