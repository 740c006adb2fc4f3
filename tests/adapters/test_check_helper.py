"""kerf.check, in a user's own pytest run."""

import os
import subprocess
import sys

import pytest

from support.paths import BUILD

FUNCTIONS = """
import kerf
import numpy as np

def exp(x):
    return np.exp(x)

def naive_softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
"""


@pytest.fixture
def python(tmp_path):
    def run(*arguments, **variables):
        environment = {name: value for name, value in os.environ.items() if name != "KERF"}
        environment |= {"PYTHONPATH": str(BUILD / "adapters/python"), **variables}
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    return run


@pytest.fixture
def users_test(tmp_path, python):
    def run(line, **variables):
        (tmp_path / "test_mine.py").write_text(f"{FUNCTIONS}\ndef test_it():\n    {line}\n")
        return python("-m", "pytest", "-q", "--tb=short", **variables)

    return run


def test_correct_function_passes_with_the_binary_beside_the_module(users_test):
    result = users_test('kerf.check(exp, op="exp", dtypes="f32 f64", runs=200)')
    assert result.returncode == 0, result.stdout


def test_faulty_function_fails_with_the_findings(users_test):
    result = users_test('kerf.check(naive_softmax, op="softmax", runs=300)')
    assert result.returncode == 1
    assert "AssertionError: kerf has findings" in result.stdout
    assert "error[nonfinite] softmax f32" in result.stdout


@pytest.mark.parametrize(
    ("line", "variables", "words"),
    [
        ('kerf.check(exp, op="sofmax")', {}, "did you mean 'softmax'"),
        ('kerf.check(lambda x: x, op="exp")', {}, "at the top level"),
        ('kerf.check(exp, op="exp")', {"KERF": "absent"}, "KERF is 'absent'"),
    ],
)
def test_run_without_a_verdict_fails(users_test, line, variables, words):
    result = users_test(line, **variables)
    assert result.returncode == 1
    assert "CouldNotRun" in result.stdout
    assert words in result.stdout


def test_function_of_a_package_keeps_its_relative_imports(tmp_path, users_test):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("from numpy import sqrt")
    (tmp_path / "mine/ops.py").write_text("from . import sqrt\ndef root(x): return sqrt(x)")
    result = users_test('from mine.ops import root; kerf.check(root, op="sqrt", runs=100)')
    assert result.returncode == 0, result.stdout


def test_script_that_checks_while_it_is_imported_does_not_recurse(tmp_path, python):
    (tmp_path / "script.py").write_text(FUNCTIONS + 'kerf.check(exp, op="exp")')
    result = python("script.py")
    assert result.returncode == 1
    assert "call it in a test" in result.stdout
