"""Naming, declaring and calling Python functions."""

import sys
from textwrap import dedent

import pytest

KERNELS = """
    import functools
    import kerf
    import numpy as np

    @kerf.kernel(op="exp", dtypes=["f32", "f64"])
    def good_exp(x):
        return np.exp(x)

    @functools.wraps(good_exp)
    def wrapped_exp(x):
        return good_exp(x)

    @kerf.kernel("ReduceMax", settings={"max.nan": "ignore"}, name="pinned")
    @kerf.kernel("max", name="open")
    def row_max(x):
        return x.max(axis=1)

    @kerf.kernel(op="tanh")
    def short_tanh(x):
        if x.size > 16:
            raise kerf.Unsupported("too long")
        return np.tanh(x)
"""

UNDECLARED = """
    import numpy as np

    def layer_norm(x, gamma, beta, *, eps):
        wide = x.astype(np.float64)
        centred = wide - wide.mean(axis=1, keepdims=True)
        variance = (centred**2).mean(axis=1, keepdims=True)
        return (centred / np.sqrt(variance + eps) * gamma + beta).astype(x.dtype)

    def usual_layer_norm(x, gamma, beta):
        return layer_norm(x, gamma, beta, eps=1e-5)

    def uniform_samples(n, low, high, dtype):
        if not np.isfinite(high - low):
            raise ValueError("too wide")
        samples = (low + (high - low) * np.random.default_rng(0).random(n)).astype(dtype)
        return np.where(samples < high, samples, dtype.type(low))

    def exp(x):
        return np.exp(x)

    constant = 1
"""


@pytest.fixture
def fuzz(kerf):
    kerf.write("kernels.py", dedent(KERNELS))
    kerf.write("undeclared.py", dedent(UNDECLARED))

    def run(target, *options, runs=300, **keywords):
        return kerf(
            "fuzz", target, "--python", sys.executable, "--runs", runs, *options, **keywords
        )

    return run


def kernels_of(run):
    assert run.report, run.output
    return {(op["kernel"], op["op"], op["dtype"]) for op in run.report["ops"]}


def test_module_offers_all_that_it_declares_and_is_held_to_its_settings(fuzz):
    run = fuzz("py:kernels.py", runs=1500)
    assert kernels_of(run) == {
        ("good_exp", "exp", "f32"),
        ("good_exp", "exp", "f64"),
        ("pinned", "max", "f32"),
        ("open", "max", "f32"),
        ("short_tanh", "tanh", "f32"),
    }
    assert {finding["kernel"] for finding in run.errors} == {"pinned"}


@pytest.mark.parametrize("function", ["good_exp", "wrapped_exp"])
def test_declared_function_needs_no_op(fuzz, function):
    run = fuzz(f"py:kernels:{function}")
    assert kernels_of(run) == {("good_exp", "exp", "f32"), ("good_exp", "exp", "f64")}


def test_undeclared_function_is_f32_unless_told(fuzz):
    assert kernels_of(fuzz("py:undeclared:exp", "--op", "exp")) == {("exp", "exp", "f32")}
    run = fuzz("py:undeclared:exp", "--op", "exp", "--dtype", "f16")
    assert kernels_of(run) == {("exp", "exp", "f16")}


def test_builtin_of_an_installed_module_is_a_target(fuzz):
    assert fuzz("py:numpy:sqrt", "--op", "sqrt").status == 0


def test_unsupported_cases_are_counted_and_no_findings(fuzz):
    run = fuzz("py:kernels.py:short_tanh")
    assert (run.status, run.findings) == (0, [])
    assert run.report["summary"]["unsupported"] > 0


@pytest.mark.parametrize("function", ["layer_norm", "usual_layer_norm"])
def test_attribute_varies_only_for_a_function_that_takes_it(fuzz, function):
    run = fuzz(f"py:undeclared.py:{function}", "--op", "layer_norm", runs=1500)
    assert run.status == 0, run.output
    assert run.report["summary"]["unsupported"] == 0


def test_attr_says_what_a_function_uses_and_is_in_the_replay_line(kerf, fuzz):
    run = fuzz("py:undeclared.py:usual_layer_norm", "--op", "layer_norm", "--attr", "eps=1e-3")
    assert run.status == 1, run.output
    replay = run.stdout.split("replay: ")[1].splitlines()[0]
    assert kerf.shell(replay).status == 1
    assert kerf.shell(replay + " --target reference").status == 0


def test_op_without_inputs_is_told_its_dtype(fuzz):
    run = fuzz("py:undeclared.py:uniform_samples", "--op", "random_uniform", "--dtype", "f16")
    assert run.status == 0, run.output


def test_module_that_starts_a_thread_is_served_without_forking(kerf, fuzz):
    source = """
        from concurrent.futures import ThreadPoolExecutor
        import os
        import numpy as np

        pool = ThreadPoolExecutor(1)
        pool.submit(int).result()

        def exp(x):
            if x.size == 2:
                os.abort()
            return pool.submit(np.exp, x).result()
    """
    run = fuzz(f"py:{kerf.write('pooled.py', dedent(source))}:exp", "--op", "exp", runs=20)
    assert [(f["check"], f["input_elements"]) for f in run.errors] == [("crash", 2)], run.output


def test_nothing_is_left_beside_the_module(kerf, fuzz):
    assert fuzz("py:kernels:good_exp", env={"PYTHONDONTWRITEBYTECODE": ""}).status == 0
    assert not list(kerf.folder.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("py:undeclared.py:exp --op matmul", "give it the parameters (a, b)"),
        ("py:undeclared.py:layer_norm --op exp", "cannot be called as exp"),
        ("py:undeclared.py:exp", "exactly one --op"),
        ("py:undeclared.py:exp --op exp --op log", "exactly one --op"),
        ("py:undeclared.py", "declares no kernel"),
        ("py:undeclared.py:absent --op exp", "has no function 'absent'"),
        ("py:undeclared.py:constant --op exp", "is not a function"),
        ("py:absent.py:exp --op exp", "there is no file 'absent.py'"),
        ("py:absent:exp --op exp", "has no module 'absent'"),
        ("py:undeclared.py:exp --op exp --device cuda", "add --tensors torch"),
        ("py:undeclared.py:exp --op exp --tensors cupy", "numpy, torch"),
        ("py:undeclared.py:exp --op exp --device tpu", "cpu, cuda"),
    ],
)
def test_mistake_is_one_line_with_the_remedy(fuzz, arguments, words):
    assert words in fuzz(*arguments.split()).complaint()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\n1 / 0", "broken.py, line 2"),
        ("def f(:", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import kerf\n@kerf.kernel\ndef f(x): ...", "needs the name of an op"),
        ("import kerf\n@kerf.kernel('sofmax')\ndef f(x): ...", "sofmax"),
    ],
)
def test_module_that_cannot_be_loaded_says_why(kerf, fuzz, source, words):
    run = fuzz(f"py:{kerf.write('broken.py', source)}")
    assert run.status == 2
    assert words in run.stderr
