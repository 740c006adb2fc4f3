"""Shards split a search, merge joins it, and a corpus lasts."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.paths import ROOT

RECORDER = """
import os, numpy
def exp(x):
    with open(os.environ["LOG"], "a") as log:
        print(x.tobytes().hex(), file=log)
    return numpy.exp(x.astype(float)).astype(x.dtype)
"""


@pytest.mark.parametrize("engine", ["edges", "random"])
def test_shards_make_between_them_the_cases_of_one_run(kerf, engine):
    target = f"py:{kerf.write('recorder.py', RECORDER)}:exp"

    def cases(name, *options):
        python = ["--python", sys.executable]
        kerf(
            "fuzz", target, *python, "--op", "exp", "--engine", engine, *options, env={"LOG": name}
        )
        # Each run starts with the same call, which warms the kernel up.
        return (kerf.folder / name).read_text().split("\n")[1:-1]

    parts = [cases(f"part{i}", "--runs", 100, "--shard", f"{i}/3") for i in range(3)]
    assert sorted(sum(parts, [])) == sorted(cases("whole", "--runs", 300))


def shards(kerf, target, count, *options):
    for i in range(1, count + 1):
        split = ["--shard", f"{i}/{count}", "--out", f"out{i}"]
        yield kerf("fuzz", target, "--runs", 1500, *split, *options)


def test_merge_has_each_fault_once_and_adds_the_counts(kerf):
    parts = list(shards(kerf, "faulty:sum_two_faults", 3))
    merged = kerf("report", "merge", "out1", "out2/report.json", "out3", "--out", "all")
    assert merged.status == 1
    assert sorted(finding["check"] for finding in merged.findings) == ["nonfinite", "value"]
    (entry,) = merged.report["ops"]
    assert entry["cases"] == 4500
    assert entry["elements"] == sum(part.report["summary"]["elements"] for part in parts)
    shares = [part.report["ops"][0]["judged_share"] for part in parts]
    assert min(shares) <= entry["judged_share"] <= max(shares)
    for finding in merged.findings:
        assert kerf("repro", merged.out / finding["case"]).status == 1


def test_missing_or_repeated_shard_is_never_green(kerf):
    list(shards(kerf, "libm", 3, "--op", "exp"))
    partial = kerf("report", "merge", "out1", "out3", "--out", "some")
    assert "missing shards: 2 of 3" in partial.complaint()
    assert kerf("report", "merge", "some", "out2", "--out", "all").status == 0
    assert "repeats shard 1/3" in kerf("report", "merge", "some", "out1", "--out", "x").complaint()
    assert "from 0 to 3" in kerf("fuzz", "libm", "--shard", "4/3").complaint()


def units(folder):
    return {path.name for path in folder.glob("libfuzzer/*/*")}


def test_a_run_may_be_named_like_a_command(kerf):
    for out in ("run", "sweep"):
        kerf("fuzz", "reference", "--op", "abs", "--dtype", "f32", "--runs", 50, "--out", out)
    assert kerf("report", "merge", "run", "sweep", "--out", "all").report["summary"]["cases"] == 100


def test_merge_joins_the_corpora_of_its_runs(kerf):
    for i, fault in enumerate(["sum_dropped_tail", "sum_two_faults"]):
        kerf("fuzz", f"faulty:{fault}", "--runs", 3000, "--corpus", f"c{i}", "--out", f"out{i}")
    kerf("report", "merge", "out0", "out1", "--out", "all")
    joined = kerf.folder / "all/corpus"
    assert len(list(joined.glob("*.json"))) == 3
    assert units(joined) == units(kerf.folder / "c0") | units(kerf.folder / "c1") != set()


def test_libfuzzer_goes_on_where_it_stopped(kerf):
    command = ["fuzz", "reference", "--op", "softmax", "--dtype", "f32", "--engine", "libfuzzer"]
    kerf(*command, "--runs", 4000, "--corpus", "kept")
    first = units(kerf.folder / "kept")
    # Runs that start afresh each keep about as many again.
    kerf(*command, "--runs", 4000, "--corpus", "kept", "--seed", 2)
    kerf(*command, "--runs", 4000, "--corpus", "fresh", "--seed", 2)
    assert len(units(kerf.folder / "kept") - first) < len(units(kerf.folder / "fresh")) / 2


def test_runs_can_share_a_corpus(kerf):
    def search(seed):
        options = ["--runs", 3000, "--seed", seed, "--corpus", "shared", "--out", f"out{seed}"]
        return kerf("fuzz", "faulty:sum_two_faults", *options)

    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(search, range(4)))
    assert [(run.status, run.report["problems"]) for run in runs] == [(1, [])] * 4
    replay = kerf("corpus", "run", "faulty:sum_two_faults", "--corpus", "shared")
    assert len(replay.errors) == 2
    assert list((kerf.folder / "shared").rglob(".*")) == []


@pytest.mark.parametrize("nothing", [{}, None])
def test_merge_may_start_with_a_run_that_compared_nothing(kerf, nothing):
    sweep = ROOT / "tests/compatibility/format1/sweep"
    report = json.loads((sweep / "report.json").read_text()) | {"findings": []}
    counts = report["summary"]["compared_by_class"]
    report["summary"]["compared_by_class"] = nothing
    run = kerf("report", "merge", kerf.write("empty.json", report), sweep, "--out", "both")
    assert (run.status, run.report["summary"]["compared_by_class"]) == (1, counts)


def test_merge_keeps_a_flaky_findings_rate_and_prefers_a_case_that_always_fails(kerf):
    sweep = ROOT / "tests/compatibility/format1/sweep"
    shutil.copytree(sweep, kerf.folder / "flaky")
    report = json.loads((sweep / "report.json").read_text())
    report["findings"][0] |= {"flaky": {"failed": 3, "of": 20}, "input_elements": 0}
    kerf.write("flaky/report.json", report | {"notes": ["it leaks"]})
    alone = kerf("report", "merge", "flaky", "--out", "alone")
    assert alone.findings[0]["flaky"] == {"failed": 3, "of": 20}
    both = kerf("report", "merge", "flaky", sweep, "flaky", "--out", "both")
    assert ("flaky" in both.findings[0], both.report["notes"]) == (False, ["it leaks"])


def test_merge_names_the_laxest_rung_whatever_its_size(kerf):
    report = kerf("fuzz", "faulty:sum_dropped_tail", "--runs", 500).report
    (finding,) = report["findings"]
    paths = {}
    for elements, rung in enumerate(("operands", "op", "step"), 1):
        finding |= {"check": "precision", "severity": "warning", "input_elements": elements}
        finding["why"] = f"rounding={rung} declares that"
        paths[rung] = kerf.write(f"kerf-out/{rung}.json", report)
    for rungs, laxest in ((("operands", "op"), "op"), (("op", "step", "operands"), "step")):
        merged = kerf("report", "merge", *map(paths.get, rungs), "--out", laxest)
        assert [f["why"] for f in merged.findings] == [f"rounding={laxest} declares that"]
