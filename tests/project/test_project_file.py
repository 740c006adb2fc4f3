"""kerf.toml lets CI run plain `kerf fuzz`."""

import sys

import pytest

PROJECT = """
runs = 2000
set.subnormals = "keep"

[[target]]
name = "sum"
target = "./libkernels.so:row_sum"
op = "sum"
args = "x,y,rows,cols"

[[target]]
target = "libm"
ops = ["exp", "log"]
dtype = "f64"
ulps = 1
runs = 500
"""


def test_all_targets_run_within_their_budgets_into_one_report(kerf, build):
    build("DROPS_TAIL")
    kerf.write("kerf.toml", PROJECT)
    run = kerf("fuzz")
    assert run.status == 1
    assert {(op["target"], op["op"], op["cases"]) for op in run.report["ops"]} >= {
        ("./libkernels.so:row_sum", "sum", 2000)
    }
    assert run.report["summary"]["cases"] == 2500
    assert run.report["ops"][1]["settings"] == {"subnormals": "keep", "ulps": "1"}
    (finding,) = run.findings
    assert kerf("repro", run.out / finding["case"], *finding["replay_options"]).status == 1

    kerf("report", "accept", "kerf-out", "--known", "known.json")
    kerf.write("kerf.toml", 'known = "known.json"' + PROJECT)
    assert kerf("fuzz").status == 0
    build()
    assert len(kerf("fuzz").report["stale"]) == 1


def test_command_line_selects_and_overrides(kerf, build):
    build("DROPS_TAIL")
    kerf.write("kerf.toml", PROJECT)
    run = kerf("fuzz", "--op", "ln", "--runs", 40)
    assert [(op["op"], op["cases"]) for op in run.report["ops"]] == [("log", 40)]
    assert kerf("fuzz", "--config", "kerf.toml", "sum").report["summary"]["cases"] == 2000


def test_paths_in_the_file_are_relative_to_it(kerf, build):
    build()
    kerf.write(
        "ci/a.toml", '\ufeff[[target]]\r\ntarget = "../libkernels.so:root"\r\nop = "sqrt"\r\n'
    )
    run = kerf("fuzz", "--config", "ci/a.toml", "--runs", 100, "--out", "here")
    assert (run.status, run.report["summary"]["cases"]) == (0, 100)


def test_target_that_does_not_load_is_not_green_and_stops_no_other(kerf):
    kerf.write("kerf.toml", PROJECT)
    run = kerf("fuzz")
    assert run.status == 2
    assert run.report["summary"]["cases"] == 500
    assert run.report["problems"] == ["the target sum did not finish"]


def test_shards_of_a_project_merge(kerf, build):
    build("DROPS_TAIL")
    kerf.write("kerf.toml", PROJECT)
    for number in (1, 2):
        assert kerf("fuzz", "--shard", f"{number}/2", "--out", number).status == 1
    merged = kerf("report", "merge", 1, 2, "--out", "all")
    assert (merged.status, len(merged.findings), merged.report["problems"]) == (1, 1, [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            '[[target]]\ntarget = "libm"\ntiem = "1s"',
            "line 3: unknown key 'tiem'; did you mean 'time'?",
        ),
        ("[[target]]\ntarget = libm", "line 2"),
        ('[target]\ntarget = "libm"', "[[target]]"),
        ('[[target]]\nop = "exp"', "names no target"),
        ('[[target]]\ntarget = "libm"\nout = "x"', "top of the file"),
        (
            'runs = false\n[[target]]\ntarget = "libm"',
            "line 1: this key needs a string",
        ),
        ('corpus = ""\n[[target]]\ntarget = "libm"', "line 1: this key needs a string"),
        ('seed = [1, 2]\n[[target]]\ntarget = "libm"', "seed takes one value"),
        ('out = {}\n[[target]]\ntarget = "libm"', "out takes one value"),
        ("time = 5m", 'as in time = "5m"'),
        ('known = "k.json"\n[[target]]\ntarget = "libm"', 'write {"known": []}'),
        ("[[=target]]", "line 1"),
        ("op = [}", "line 1"),
        ("runs = 1\nétape = 1", "line 2"),
        ("format = 2", "upgrade kerf"),
    ],
)
def test_mistake_is_named(kerf, text, words):
    kerf.write("kerf.toml", text)
    assert words in kerf("fuzz").complaint()


def test_target_that_ends_in_a_slash_has_a_folder_of_its_own(kerf):
    kerf.write("kerf.toml", '[[target]]\ntarget = "./build/"')
    assert "the target unnamed did not finish" in kerf("fuzz").output


def test_home_and_a_list_of_parameters_are_understood(kerf, build):
    build("DROPS_TAIL")
    entry = 'target = "~/libkernels.so:row_sum"\nop = "sum"\nargs = ["x", "y", "rows", "cols"]'
    kerf.write("sub/kerf.toml", f'runs = 500\nout = "~/out"\n[[target]]\n{entry}')
    run = kerf("fuzz", "--config", "sub/kerf.toml", env={"HOME": str(kerf.folder)})
    assert run.status == 1, run.output
    assert (kerf.folder / "out/report.json").exists()


def test_switch_is_set_in_the_file_or_typed(kerf):
    def cases(line, *options):
        entry = '[[target]]\ntarget = "faulty:sum_two_faults"'
        kerf.write("kerf.toml", f"runs = 3000\n{line}\n{entry}")
        run = kerf("fuzz", *options)
        assert run.status == 1, run.output
        return run.report["summary"]["cases"]

    whole = cases("fail_fast = false")
    assert cases("fail_fast = true") < whole
    assert cases("", "--fail-fast") < whole


def test_typed_paths_are_relative_to_where_they_were_typed(kerf):
    kerf.write("sub/kerf.toml", 'runs = 50\n[[target]]\ntarget = "numpy"\nop = "abs"')
    (kerf.folder / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    (kerf.folder / "python").chmod(0o755)
    run = kerf("fuzz", "--config", "sub/kerf.toml", "--python", "./python")
    assert run.status == 0, run.output
    assert "--seed is empty" in kerf("fuzz", "--config", "sub/kerf.toml", "--seed", "").complaint()


def test_without_a_target_or_a_file_the_remedy_is_given(kerf):
    assert "no kerf.toml here" in kerf("fuzz").complaint()


@pytest.mark.parametrize(("line", "flags"), [("fail_fast = true", []), ("", ["--fail-fast"])])
def test_fail_fast_ends_the_whole_run(kerf, build, line, flags):
    build("DROPS_TAIL")
    kerf.write("kerf.toml", line + PROJECT)
    run = kerf("fuzz", *flags)
    assert (run.status, run.report["summary"]["stopped_early"]) == (1, True)
    assert [op["op"] for op in run.report["ops"]] == ["sum"]
