"""A reference in the other commands, in files, and as bad input. NumPy starts quickest."""

import json
import shutil

import pytest

from frameworks.releases import python_of, release
from support.exporting import export, replay_words, run_script
from support.paths import ROOT

SOURCE = """
import numpy as np

def scaled(x, gains, shift, options):
    assert options["mode"] == "rows" and options["unused"] is None
    return x * gains[:, None] + shift, x.max(axis=1)

def scaled_example():
    options = {"mode": "rows", "unused": None}
    return np.ones((3, 40), np.float32), np.ones(3, np.float32), 0.25, options

def without_tail(x, gains, shift, options):
    y, top = scaled(x, gains, shift, options)
    return y, x[:, :8].max(axis=1)

def shifted(x, gains, shift, options):
    return scaled(x, gains, 2 * shift, options)

def long_rows_only(x):
    return np.sort(x)[..., ::-1] if x.shape[1] < 64 else np.fft.fft(x).real.astype(x.dtype)

def long_rows_only_example():
    return (np.ones((2, 5), np.float32),)

def reversed_sort(x):
    return -np.sort(-x)

def positive(x):
    if (x < 0).any():
        raise ValueError("negative")
    return x * 2

def trusting(x):
    assert not (x < 0).any()
    return x + x

def cancelling(x):
    assert x.dtype == np.float32
    return np.exp(x) - 1

def precise(x):
    return np.expm1(x)

positive_example = cancelling_example = long_rows_only_example
"""


@pytest.fixture
def given(kerf):
    kerf.write("mine.py", SOURCE)

    def options(name="scaled", example=None):
        example = f"py:mine.py:{example or name}_example"
        return ["--reference", f"py:mine.py:{name}", "--example", example, *release("stack-2026")]

    return options


def test_case_replays_and_exports_once_the_reference_is_gone(kerf, given):
    run = kerf("fuzz", "py:mine.py:without_tail", *given(), "--runs", 300, "--finite")
    assert "fails for x.shape[1] = 9.." in run.stdout, run.output
    words = replay_words(run)
    assert kerf(*words, "--target", "py:mine.py:scaled").status == 0
    program = export(kerf, words, "test_tail.py")
    assert "y1[0] = " in run_script(program, python_of("stack-2026")).stdout
    kerf.write("mine.py", SOURCE.replace("x[:, :8]", "x"))
    assert run_script(program, python_of("stack-2026")).returncode == 0


def test_lost_digits_replay_without_a_reference_that_runs_in_f64(kerf, given):
    options = [*given("cancelling"), "--runs", 200, "--range", "1e-10..1", "--fail-on", "warning"]
    run = kerf("fuzz", "py:mine.py:cancelling", *options)
    assert "lost every digit" in run.stdout, run.output
    assert not run.report["problems"]
    replayed = kerf(*replay_words(run))
    assert "lost every digit" in replayed.stdout, replayed.output
    assert kerf(*replay_words(run), "--target", "py:mine.py:precise").status == 0


def test_corpus_holds_its_graphs_and_follows_an_edited_reference(kerf, given):
    corpus = ["--corpus", "cases"]
    assert (
        kerf("corpus", "generate", "py:mine.py:scaled", *given(), *corpus, "--runs", 200).status
        == 0
    )
    python = release("stack-2026")
    assert kerf("corpus", "run", "py:mine.py:scaled", *corpus, *python).status == 0
    assert kerf("corpus", "run", "py:mine.py:shifted", *corpus, *python).status == 1
    assert kerf("corpus", "export", *corpus, "--out", "all.npz").status == 0
    kerf.write("mine.py", SOURCE.replace("+ shift,", "- shift,"))
    assert kerf("corpus", "run", "py:mine.py:scaled", *corpus, *python).status == 1
    assert kerf("corpus", "run", "py:mine.py:scaled", *corpus, *given()).status == 0


def test_project_file_and_known_finding(kerf):
    kerf.write("mine.py", SOURCE)
    kerf.write(
        "kerf.toml",
        f"""
        runs = 1500
        engine = "edges"
        python = "{python_of("stack-2026")}"
        [[target]]
        target = "py:mine.py:without_tail"
        reference = "py:mine.py:scaled"
        example = "py:mine.py:scaled_example"
        require = "x.shape[-2] < 5"
        finite = true
        """,
    )
    assert kerf("fuzz").status == 1
    assert kerf("report", "accept", "kerf-out", "--known", "known.json").status == 0
    assert "x.shape[1]" in json.loads((kerf.folder / "known.json").read_text())["known"][0]["when"]
    again = kerf("fuzz", "--known", "known.json", "--seed", 2)
    assert again.status == 0, again.output


def test_case_on_which_the_reference_raises_is_never_sent(kerf, given):
    run = kerf("fuzz", "py:mine.py:trusting", *given("positive"), "--runs", 200)
    assert run.status == 0, run.output
    assert run.report["summary"]["refused"] == 0


def test_operation_that_only_other_shapes_reach_is_named(kerf, given):
    run = kerf(
        "fuzz", "py:mine.py:reversed_sort", *given("long_rows_only"), "--runs", 300, "--finite"
    )
    assert run.status == 2, run.output
    assert "some cases could not be traced: fft at mine.py:20" in run.stderr


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda words: words[:2], "--reference and --example go together"),
        (lambda words: [words[0], "mine.py", *words[2:]], "write it as py:FILE:FUNCTION"),
        (lambda words: [words[0], "py:mine.py:nothing", *words[2:]], "has no function 'nothing'"),
        (lambda words: [*words, "--op", "exp"], "leave out --op and --define"),
        (lambda words: [*words, "--python", "/absent"], "cannot run /absent"),
        (lambda words: [*words, "--require", "x.shape[2] > 1"], "x.shape[2]"),
    ],
)
def test_bad_command_line(kerf, given, change, said):
    assert said in kerf("fuzz", "py:mine.py:scaled", *change(given())).complaint()


def test_kernel_with_other_parameters_is_refused(kerf, given):
    said = kerf("fuzz", "py:mine.py:trusting", *given()).complaint()
    assert "cannot take the example's 4 arguments" in said


@pytest.fixture
def saved(kerf):
    shutil.copytree(ROOT / "tests/compatibility/traced", kerf.folder, dirs_exist_ok=True)
    return json.loads((kerf.folder / "case.json").read_text())


def replay(kerf, case, kernel):
    return kerf("repro", case, "--target", f"py:kernels.py:{kernel}", *release("stack-2026"))


def test_saved_case_keeps_its_meaning(kerf, saved):
    assert replay(kerf, "case.json", "right").status == 0
    assert "y1[0] = 0, expected 1" in replay(kerf, "case.json", "wrong").stdout


def step(case, op):
    return next(step for step in case["graph"]["steps"] if step["op"] == op)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda case: step(case, "*").update({"in": [0, 99]}), "expected a whole number"),
        (lambda case: step(case, "call").update(shapes=[[1, 99]]), "do not have its size"),
        (lambda case: step(case, "call").update(name="random_normal"), "cannot be part"),
        (lambda case: step(case, "input").update(op="shell"), "there is no step 'shell'"),
        (lambda case: case["graph"]["results"].pop(), "do not have the shapes of the outputs"),
        (lambda case: case["reference"]["inputs"][0].update(name='x"); exit('), "is no name"),
        (lambda case: case["reference"].update(dims=7), "description is malformed"),
        (lambda case: case.pop("graph"), "no kernel of the target judged this case"),
    ],
)
def test_damaged_case_is_refused(kerf, saved, damage, said):
    damage(saved)
    assert said in replay(kerf, kerf.write("damaged.json", saved), "right").complaint()
