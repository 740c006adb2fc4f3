"""Includes run one way, in the order of the table in docs/architecture.md."""

import os
import re

import pytest

from support.faults import FAULTS, kernel_name
from support.paths import ROOT

TABLE = (ROOT / "docs/architecture.md").read_text().split("| folder | job |")[1].split("\n\n")[0]
LAYERS = re.findall(r"^\| `(\w+)` \|", TABLE, re.MULTILINE)
HEADER = "src/include/"
# Each of these sees itself and the public header, and nothing else.
ISLANDS = (HEADER, "src/targets/native/", "reference/")


@pytest.fixture(scope="module")
def tree():
    files = [file for folder in ("src", "reference") for file in (ROOT / folder).rglob("*")]
    suffixes = {".c", ".cpp", ".h", ".py", ".js"}
    return {str(f.relative_to(ROOT)): f.read_text() for f in files if f.suffix in suffixes}


def included(tree, path):
    for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', tree[path], re.MULTILINE):
        for folder in (os.path.dirname(path), "src", HEADER, "reference"):
            if (found := os.path.normpath(f"{folder}/{name}")) in tree:
                yield found
                break


def may_include(path, header):
    for island in ISLANDS:
        if path.startswith(island):
            return header.startswith((island, HEADER))
    user, used = path.split("/")[1], header.split("/")[1]
    # generate includes ops.
    if user == "targets" and used in ("ops", "generate"):
        return False
    return header.startswith("src/") and used in LAYERS[LAYERS.index(user) :]


def breaches(tree):
    for path, text in tree.items():
        if path.startswith("src/") and path.split("/")[1] not in LAYERS:
            yield f"{path} is in no folder of the table"
            continue
        for header in included(tree, path):
            if not may_include(path, header):
                yield f"{path} includes {header}"
        if "<CLI/" in text and path != "src/cli/main.cpp":
            yield f"{path} includes CLI11"
        if path.startswith("reference/") and re.search(r"^\s*(from|import) kerf\b", text, re.M):
            yield f"{path} imports kerf"


def test_includes_run_one_way(tree):
    assert list(breaches(tree)) == []


@pytest.mark.parametrize(
    ("path", "line", "breach"),
    [
        ("src/numeric/new.h", '#include "tensor/tensor.h"', "includes src/tensor/tensor.h"),
        ("src/judge/new.cpp", "# include <store/finding.h>", "includes src/store/finding.h"),
        ("src/run/new.cpp", '#include "../judge/judge.h"', "includes src/judge/judge.h"),
        ("src/targets/new.cpp", '#include "ops/op.h"', "includes src/ops/op.h"),
        ("src/targets/new.cpp", '#include "generate/space.h"', "includes src/generate/space.h"),
        ("src/targets/native/new.cpp", '#include "tensor/case.h"', "includes src/tensor/case.h"),
        ("src/include/kerf/new.h", '#include "numeric/dtype.h"', "includes src/numeric/dtype.h"),
        ("reference/kernels/new.cpp", '#include "numeric/real.h"', "includes src/numeric/real.h"),
        ("src/ops/new.cpp", '#include "kernels/sum.h"', "includes reference/kernels/sum.h"),
        ("reference/independent/new.py", "from kerf.frameworks import numpy", "imports kerf"),
        ("src/cli/new.cpp", "#include <CLI/CLI.hpp>", "includes CLI11"),
        ("src/misc/new.cpp", "", "is in no folder of the table"),
    ],
)
def test_a_breach_is_named(tree, path, line, breach):
    assert f"{path} {breach}" in breaches(dict.fromkeys(tree, "") | {path: line})


def test_kerf_names_no_planted_fault(tree):
    source = "\n".join(text for path, text in tree.items() if path.startswith("src/"))
    code = re.sub("//.*", "", source)
    assert set(re.findall(r"\w+", code)) & set(map(kernel_name, FAULTS)) == set()
