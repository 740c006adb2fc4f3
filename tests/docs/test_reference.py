"""What the manual and the schemas list is what the program has."""

import json
import re
import sys

from docs.pages import first_column
from support.paths import KERF, ROOT
from support.tools import call

DOCS = ROOT / "docs"


def choices(run):
    """Those that kerf lists when it meets an unknown name."""
    return set(run.complaint().split("choose from ")[1].split(", or ")[0].split(", "))


def test_op_reference_is_current():
    page = call(sys.executable, ROOT / "scripts/op_reference.py", "--kerf", KERF, "--out", "-")
    is_current = page == (DOCS / "ops.md").read_text()
    assert is_current, "docs/ops.md is stale; run scripts/op_reference.py"


def test_schema_and_manual_have_every_check(kerf):
    known = kerf.write("known.json", {"format": 1, "known": [{"op": "exp", "check": "?"}]})
    checks = choices(kerf("fuzz", "reference", "--known", known))
    schema = json.loads((ROOT / "reports/report.schema.json").read_text())
    assert set(schema["definitions"]["finding"]["properties"]["check"]["enum"]) == checks
    page = DOCS / "findings.md"
    assert first_column(page, "Checks") | first_column(page, "Warnings") == checks


def test_manual_has_every_built_in_target(kerf):
    assert choices(kerf("fuzz", "?")) <= first_column(DOCS / "commands.md", "Targets")


def test_manual_has_every_option(kerf):
    def options(*command):
        text = kerf(*command, "--help").stdout
        listing = re.split("(?i)subcommands:", text)[1:]
        inner = re.findall(r"^  (\w+) ", "".join(listing), re.MULTILINE)
        own = set(re.findall(r"^ +(--[a-z-]+)", text, re.MULTILINE))
        return own.union(*(options(*command, name) for name in inner))

    everything = options()
    assert {"--runs", "--reason"} <= everything
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    assert everything - set(re.findall("--[a-z-]+", manual)) == set()
