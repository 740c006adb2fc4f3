"""Reads the Markdown of the manual."""

import re

from support.paths import ROOT

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/**/*.md")),
    *sorted(ROOT.glob("reports/**/*.md")),
]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """The language and the text of each fenced block."""
    return FENCE.findall(page.read_text())


def prose(page):
    return FENCE.sub("", page.read_text())


def first_column(page, heading):
    """The words in backquotes that start the rows of the tables under a heading."""
    section = prose(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)
    return {word for cell in cells for word in re.findall("`(.+?)`", cell)}
