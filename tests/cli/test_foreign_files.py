"""Someone else's case, corpus, report or known findings are data: nothing in them is run."""

import json
import os
import re
import shlex
import shutil
import sys

import pytest

from support.compiling import compile_library
from support.exporting import export, run_c, run_script
from support.paths import ROOT

FIXTURES = ROOT / "tests/compatibility/format1"
CASE = {"op": "exp", "inputs": {"x": [1]}}
PYTHON = ["--python", sys.executable]
# Each of these leaves the file "ran" behind, if it is loaded or run.
TARGETS = ["exec:touch ran", "py:numpy.py", "py:numpy:f", "./libm", "../bundle/libm:expf"]
# It ends each kind of quotation and comment that kerf writes, and then marks that it has.
TEXT = "'\"; touch ran; $(touch ran) `touch ran` */ '''\"\"\"\nopen('ran', 'w') # \\"


@pytest.fixture(scope="module")
def marking_library(tmp_path_factory):
    source = ROOT / "tests/run/plugin.c"
    return compile_library(source, tmp_path_factory.mktemp("lib") / "lib.so", "-DMARKS_LOADING")


@pytest.fixture
def bundle(kerf, marking_library):
    """kerf runs in a folder that came with the files, and has code under kerf's own names."""
    kerf.folder /= "bundle"
    kerf.write("numpy.py", "open('ran', 'w')")
    (kerf.folder / "plugins").mkdir()
    for name in ("libm", "libm.so.6", "reference", "reference.so", "plugins/reference.so"):
        shutil.copy(marking_library, kerf.folder / name)
    yield
    assert not {"ran", "loaded"} & {path.name for path in kerf.folder.parent.rglob("*")}


@pytest.mark.parametrize("target", TARGETS)
def test_these_targets_do_run_when_they_are_typed(kerf, bundle, target):
    kerf("repro", kerf.write("case.json", CASE), "--target", target, *PYTHON)
    (mark,) = [path for path in kerf.folder.iterdir() if path.name in ("ran", "loaded")]
    mark.unlink()


def test_case_loads_only_kerfs_own_targets(kerf, bundle):
    def replay(target):
        case = kerf.write("case.json", CASE | {"target": target, "kernel": "./libm"})
        return kerf("repro", case, *PYTHON)

    for target in TARGETS:
        assert "add --target if you trust it" in replay(target).complaint()
    for target in (
        "reference:./libm",
        "libm:../bundle/libm",
        "numpy:numpy.py",
        "reference/../libm",
    ):
        assert replay(target).status == 2
    for target in ("reference", "libm", "numpy"):
        assert replay(target).status == 0


@pytest.mark.parametrize("key", ["library", "python", "against", "replay_options"])
def test_case_cannot_give_options(kerf, bundle, key):
    case = CASE | {"target": "libm"}
    for odd in (case | {key: "./libm"}, case | {"settings": {f"--{key}": "./libm"}}):
        assert key in kerf("repro", kerf.write("case.json", odd)).complaint()


def test_corpus_and_known_findings_are_replayed_on_the_typed_target_alone(kerf, bundle):
    cases = [CASE | {"target": target, "finding": "../../ran"} for target in TARGETS]
    for number, case in enumerate(cases):
        kerf.write(f"corpus/{number}.json", case)
    entries = [{"op": "exp", "check": "value", "example": case} for case in cases]
    entries += [{"op": "exp", "check": "value", "target": target} for target in TARGETS]
    kerf.write("known.json", {"known": entries})
    for line in [
        "corpus run reference --known known.json",
        "fuzz reference --op exp --dtype f32 --runs 5 --known known.json",
        "corpus export --out all.npz",
        "corpus minimize reference",
    ]:
        run = kerf(*line.split(), "--corpus", "corpus")
        assert run.status == 0, run.output


def foreign_report(kerf, **changes):
    shutil.copytree(FIXTURES / "sweep", kerf.folder / "theirs", dirs_exist_ok=True)
    report = json.loads((FIXTURES / "sweep/report.json").read_text())
    report["findings"][0] |= changes
    kerf.write("theirs/report.json", report)
    return report


def test_report_is_merged_rendered_and_accepted_without_its_target(kerf, bundle):
    for target in TARGETS[::2]:
        report = foreign_report(kerf, replay_options=["--target", target], target=target)
        report["target"]["name"] = target
        kerf.write("theirs/report.json", report)
        assert kerf("report", "merge", "theirs", "--out", "merged").status == 1
        assert kerf("report", "render", "theirs", "--format", "html").status == 0
        assert kerf("report", "accept", "theirs", "--known", "known.json").status == 0


def test_replay_line_of_a_report_is_one_command(kerf, bundle):
    foreign_report(kerf, replay_options=["--target", "reference", "--require", TEXT])
    text = kerf("report", "render", "theirs", "--format", "markdown").stdout
    (line,) = re.findall("replay: (.*)", text)
    assert shlex.split(line)[-1] == TEXT.replace("\n", "\\x0a")
    assert "--require" in kerf.shell(line).complaint()


@pytest.mark.parametrize("path", ["/etc/a.json", "../a.json", "cases/../a.json", "cases/a\0.json"])
def test_report_names_no_file_outside_its_cases(kerf, path):
    foreign_report(kerf, case=path)
    run = kerf("report", "merge", "theirs", "--out", "merged")
    assert "not in the folder cases" in run.complaint()


def test_merge_copies_nothing_but_cases(kerf):
    report = foreign_report(kerf, case="cases/link.json")
    report["known"] = [report["findings"].pop() | {"entry": 1}]
    kerf.write("theirs/report.json", report)
    (kerf.folder / "theirs/cases/link.json").symlink_to(kerf.folder / kerf.write("key", "secret"))
    assert "link.json" in kerf("report", "merge", "theirs", "--out", "merged").complaint()
    assert list((kerf.folder / "merged/cases").iterdir()) == []


def test_pipe_among_the_cases_is_not_waited_for(kerf):
    foreign_report(kerf, case="cases/pipe.json")
    os.mkfifo(kerf.folder / "theirs/cases/pipe.json")
    assert "pipe.json" in kerf("report", "merge", "theirs", "--out", "merged").complaint()
    assert "pipe.json" in kerf("corpus", "run", "libm", "--corpus", "theirs").complaint()


@pytest.mark.parametrize(
    ("target", "name", "execute"), [("libm", "r.c", run_c), ("numpy", "r.py", run_script)]
)
def test_text_of_a_case_stays_text_in_its_program(kerf, target, name, execute):
    fields = dict.fromkeys(("note", "finding", "kernel", "target"), TEXT)
    case = kerf.write(f"{TEXT.replace('/', '')}.json", CASE | fields)
    done = execute(export(kerf, ["repro", case, "--target", target, *PYTHON], name))
    assert done.returncode == 0, done.stdout
    assert not (kerf.folder / "ran").exists()
