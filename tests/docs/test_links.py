"""Links lead somewhere, and the README leads to every page."""

import re
from urllib.parse import unquote

from docs.pages import PAGES, prose
from support.paths import ROOT


def links(page):
    without_code = re.sub(r"`[^`]*`", "code", prose(page))
    found = re.findall(r"(?<!\\)\]\(([^)\s]+)\)", without_code)
    return [unquote(link) for link in found if "://" not in link]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    known = {}
    for link in links(page):
        name, _, anchor = link.partition("#")
        file = page.parent / name if name else page
        if anchor and file.is_file() and file not in known:
            known[file] = anchors(file)
        if not file.exists() or (anchor and anchor not in known.get(file, ())):
            yield link


def test_every_link_has_its_file_and_heading():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_a_lost_file_or_heading_is_noticed(tmp_path):
    (tmp_path / "b.md").write_text("## `--align` and kerf.toml\n```sh\n# comment\n```\n")
    page = tmp_path / "a.md"
    page.write_text("[a](b.md#--align-and-kerftoml) [b](b.md#comment) [c](c.md) [d](#d) `x[i](y)`")
    assert list(broken_links(page)) == ["b.md#comment", "c.md", "#d"]


def test_readme_lists_every_page():
    listed = {ROOT / link for link in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/*.md")) - listed == set()


def test_pages_that_the_source_cites_exist():
    files = [f for top in ("src", "scripts", "fuzzers", "docs") for f in (ROOT / top).rglob("*")]
    texts = [f.read_text(errors="replace") for f in files if f.is_file() and f.suffix != ".pyc"]
    cited = {name for text in texts for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", text)}
    assert "docs/judge.md" in cited
    assert [name for name in cited if not (ROOT / name).exists()] == []
