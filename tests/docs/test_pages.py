"""The prose of the manual: its links resolve, and what it names exists."""

import re

import pytest
from pages import PAGES, ROOT, name_of, prose_of, sections_of
from tree import is_missing_path, make_targets, source_words

each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def links_of(page):
    links = re.findall(r'\]\(([^)\s]+)\)|src="([^"]+)"', re.sub(r"`[^`]*`", "", prose_of(page)))
    return [link or image for link, image in links if "://" not in link]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in sections_of(target))


@each_page
def test_links_resolve(page):
    assert [link for link in links_of(page) if not resolves(page, link)] == []


@each_page
def test_what_is_named_exists(page):
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]
    names = {name for span in spans for name in re.findall(r"\b(?:weft|WEFT|wf|WF)_\w+", span)}
    targets = {found for span in spans for found in re.findall(r"^make ([a-z][\w-]*)", span)}
    # A name that ends with _ is the start of several.
    assert {name for name in names - source_words() if not name.endswith("_")} == set()
    assert targets - make_targets() == set()
    assert [word for span in spans for word in span.split() if is_missing_path(word)] == []


def test_the_readme_lists_each_page():
    listed = {link.partition("#")[0] for link in links_of(ROOT / "README.md")}
    assert {name_of(page) for page in ROOT.glob("docs/*.md")} - listed == set()


def test_each_folder_of_the_source_has_its_line():
    """It has a row of its own, or is named in the row of the folder around it."""
    table = sections_of(ROOT / "docs/architecture.md")["folders"]
    rows = dict(re.findall(r"^\| `([\w/]+)` \|(.*)", table, re.MULTILINE))
    files = [*ROOT.glob("src/*/*.c"), *ROOT.glob("src/*/*/*.c")]
    folders = {path.parent.relative_to(ROOT / "src") for path in files}
    without_row = [folder for folder in folders if str(folder) not in rows]
    assert [f for f in without_row if f"`{f.name}/`" not in rows.get(str(f.parent), "")] == []
