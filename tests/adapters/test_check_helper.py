"""kerf.check, in a user's own pytest run."""

import json
import re
import shutil
import signal

import pytest

from adapters.checks import User
from support.paths import BUILD, KERF
from support.processes import processes_in, wait_until

FUNCTIONS = """
import kerf
import numpy as np

def exp(x):
    return np.exp(x)

def off(x):
    return np.exp(x) + (x == 0)
"""


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


def with_test(*lines):
    return FUNCTIONS + "\ndef test_it(monkeypatch):\n" + "".join(f"    {s}\n" for s in lines)


def replay_line(output):
    return re.search(r"replay: (.*)", output).group(1)


def test_promise_reaches_the_run(user):
    test = with_test(
        "rough = lambda x: np.exp(x) * np.float32(1.001) + np.float32(0.01)",
        'kerf.check(rough, "exp", "f32", runs=100, ranges=(-4, 4), rtol=2e-3, atol=0.011)',
    )
    assert "0 errors" in user.pytest(test, "-s")


def test_correct_function_passes_and_leaves_nothing(user):
    test = with_test(
        'summary = kerf.check(exp, op="exp", dtypes=[np.float32, "f64"], runs=100, ranges=(-1, 1))',
        'assert "in 100 cases on 2 kernels" in summary',
    )
    output = user.pytest(test, "-s")
    assert "floats in -1..1" in output
    assert "report:" not in output
    assert [path.name for path in user.folder.iterdir()] == ["test_mine.py"]
    assert not list(user.temporary.glob("kerf-*"))


def test_failure_says_what_is_wrong_and_replays_after_the_test(user):
    test = with_test(
        'monkeypatch.setenv("FACTOR", "2")',
        "import os",
        'kerf.check(lambda x: exp(x) * int(os.environ["FACTOR"]), op="exp", runs=50)',
    )
    output = user.pytest(test, status=1)
    assert "AssertionError: test_it_lambda f32 fails [value]: y[0] = 2, expected 1" in output
    assert "error[value] exp f32 in py:test_mine.py:test_it_lambda\n" in output
    assert "found a fault" not in output
    assert "checking.py" not in output
    assert [path.name for path in user.folder.iterdir()] == ["test_mine.py"]
    replayed = user.call("sh", "-c", replay_line(output), status=1, PYTHONPATH="")
    assert "y[0] = 2, expected 1" in replayed


def test_secrets_reach_the_kernel_but_neither_the_disk_nor_the_output(user):
    loaded = {"API_KEY": "sk-9f8e7d6c", "DB": "pg://me:hunter2@db", "CARD_PIN": "7391"}
    settings = {"XLA_FLAGS": "--xla_cpu_enable_fast_math=true", "BLOCK": "1024"}
    inherited = {"TRITON_TOKEN": "opensesame", "TRITON_INTERPRET": "1"}
    user.write("env.json", json.dumps(loaded | settings))
    script = """
import json, os
os.environ.update(json.load(open("env.json")))
def kernel(x):
    secrets = sum(name in os.environ for name in ("API_KEY", "DB", "CARD_PIN", "TRITON_TOKEN"))
    has_settings = os.environ["TRITON_INTERPRET"] == "1" and "fast_math" in os.environ["XLA_FLAGS"]
    return exp(x) + has_settings * (int(os.environ["BLOCK"]) + secrets)
kerf.check(kernel, op="exp", dtypes="f32", runs=50)
"""
    output = user.script(FUNCTIONS + script, status=1, **inherited)
    assert "y[0] = 1029, expected 1" in output
    named = re.search("note: these may hold secrets.*: (.*)", output)[1].split(", ")
    assert {*loaded, "TRITON_TOKEN"} <= set(named)
    written = b"".join(path.read_bytes() for path in user.temporary.rglob("*") if path.is_file())
    assert b"TRITON_INTERPRET" in written
    for secret in ("sk-9f8e7d6c", "hunter2", "'7391'", "opensesame"):
        assert secret.encode() not in written + output.encode()
    assert "y[0] = 1025, expected 1" in user.call("sh", "-c", replay_line(output), status=1)


def test_finding_exports_is_known_in_the_next_run_and_replays_the_mended_source(user):
    user.write("mine.py", FUNCTIONS)
    script = 'import kerf, mine; kerf.check(mine.off, op="exp", runs=50, %s)'
    replay = replay_line(user.script(script % 'out="out"', status=1))
    user.call("sh", "-c", f"{replay} --export alone.py", status=1)
    assert "expected" in user.run("alone.py", status=1, PYTHONPATH="")
    user.call(KERF, "report", "accept", "out", "--known", "known.json", "--reason", "at zero")
    assert "1 known" in user.script(script % 'known="known.json"')
    user.write("mine.py", FUNCTIONS.replace(" + (x == 0)", ""))
    user.call("sh", "-c", replay)


def export_of(user, script):
    replay = replay_line(user.script(script, status=1))
    user.call("sh", "-c", f"{replay} --export alone.py", status=1)
    return (user.folder / "alone.py").read_text()


def test_export_of_an_imported_function_outlasts_the_temporary_folder(user):
    user.write("lib/helper.py", "import os\nSTEP = int(os.environ['MY_STEP'])\n")
    faulty = "import helper" + FUNCTIONS.replace("(x == 0)", "(x == 0) * np.float32(helper.STEP)")
    user.write("mine.py", faulty)
    script = "import os, sys; sys.path.append('lib'); os.environ['MY_STEP'] = '1'\n"
    export_of(user, script + 'import kerf, mine; kerf.check(mine.off, op="exp", runs=50)')
    shutil.rmtree(user.temporary)
    assert "= 2.0, expected 1" in user.run("alone.py", status=1, PYTHONPATH="")
    user.write("mine.py", FUNCTIONS.replace(" + (x == 0)", ""))
    user.run("alone.py", PYTHONPATH="")


@pytest.mark.parametrize(
    ("state", "value"),
    [
        ("step = 0", "step"),
        ("class Step:\n    size = 0", "Step.size"),
        ("steps = [0]", "steps[0]"),
        ("def step(): pass\nstep.size = 0", "step.size"),
    ],
)
def test_export_keeps_what_was_set_before_the_check(user, state, value):
    user.write("mine.py", FUNCTIONS.replace("(x == 0)", f"(x == 0) * np.float32({value})") + state)
    script = f'import kerf, mine; mine.{value} = 1; kerf.check(mine.off, op="exp", runs=50)'
    assert "from a\n# temporary folder" in export_of(user, script)
    assert "= 2.0, expected 1" in user.run("alone.py", status=1, PYTHONPATH="")


@pytest.mark.parametrize(
    ("call", "variables", "words"),
    [
        ('exp, op="sofmax"', {}, "CouldNotRun: kerf: unknown op 'sofmax'; did you mean 'softmax'"),
        ('exp, op="exp"', {"KERF": "absent"}, "CouldNotRun: KERF is 'absent'"),
        ('exp(1), op="exp"', {}, "TypeError: the kernel is a function or a target, not float64"),
        ("exp, exp", {}, "give a function as reference="),
        ('exp, op="exp", ranges={"x": 1}', {}, "a range is a pair"),
    ],
)
def test_run_without_a_verdict_fails(user, call, variables, words):
    assert words in user.script(f"{FUNCTIONS}kerf.check({call})", status=1, **variables)
    assert not list(user.temporary.iterdir())


def test_function_of_a_package_keeps_its_relative_imports_and_its_declaration(user):
    user.write("mine/__init__.py", "from numpy import sqrt")
    declared = '@kerf.kernel(op="sqrt", dtypes="f64")\ndef root(x): return sqrt(x)'
    user.write("mine/ops.py", f"import kerf\nfrom . import sqrt\n{declared}")
    output = user.script("import kerf, mine.ops; kerf.check(mine.ops.root, runs=50, out='out')")
    assert output.startswith("py:mine.ops:root ")
    report = json.loads((user.folder / "out/report.json").read_text())
    assert [(op["op"], op["dtype"]) for op in report["ops"]] == [("sqrt", "f64")]


def test_target_may_be_named(user):
    call = f'kerf.check("{BUILD}/plugins/reference.so", "exp", "f32", runs=50)'
    assert "0 errors" in user.script(f"import kerf; {call}")


def test_arguments_become_options(tmp_path):
    user = User(tmp_path, stand_in=True)

    def command(arguments):
        user.script(f"import kerf, pathlib\nkerf.check({arguments})")
        line = " ".join(json.loads((user.folder / "command.json").read_text()))
        line = re.sub(rf"{user.temporary}/kerf-\w+", "TMP", line)
        return line.replace(f" --python {user.python} --out TMP/kerf-out", " ...")

    assert command(
        "'./lib.so:f', reference=abs, example=1, finite=True, require='n % 8 == 0', in_place=['x'],"
        "ranges={'x': (-1.5, None), 'k': (1, 'x.shape[1]')}, corpus=pathlib.Path('c'), seed=0"
    ) == (
        "fuzz ./lib.so:f --reference py:TMP/kerf_check.py:reference"
        " --example py:TMP/kerf_check.py:example ... --range=x=-1.5.. --range=k=1..x.shape[1]"
        " --finite --require n % 8 == 0 --in-place x --seed 0 --corpus c"
    )
    assert command("'numpy', 'abs'") == "fuzz numpy ... --op abs --runs 2000"
    assert command("'numpy', time=1.5") == "fuzz numpy ... --time 1.5s"
    assert command("'numpy', options=['--time=2m']") == "fuzz numpy ... --time=2m"


def test_interrupt_ends_kerf_and_leaves_nothing(user):
    text = FUNCTIONS + 'kerf.check(lambda x: open("began", "w") and exp(x), op="exp", time=600)'
    process = user.start(user.python, "-B", user.write("script.py", text))
    wait_until((user.folder / "began").exists)
    process.send_signal(signal.SIGINT)
    assert "KeyboardInterrupt" in process.communicate()[0]
    wait_until(lambda: not processes_in(user.folder))
    assert not list(user.temporary.iterdir())
