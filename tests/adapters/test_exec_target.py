"""exec: targets, well-behaved and not."""

import json
import shlex
import sys

import pytest

from support.paths import BUILD, ROOT

HELLO = json.dumps({"kerf_protocol": 1, "kernels": [{"op": "sqrt", "dtypes": ["f32"]}]})


def command(*words):
    return shlex.join(map(str, words))


def answering(reply):
    """An adapter that does `reply` after its first request, and then listens on."""
    return f"exec:echo {shlex.quote(HELLO)}; read request; {reply}; cat >/dev/null"


def test_example_adapter_passes(kerf):
    example = command(sys.executable, ROOT / "docs/examples/sqrt_adapter.py")
    run = kerf("fuzz", f"exec:{example}", "--runs", 300)
    assert (run.status, run.findings) == (0, []), run.output
    assert run.report["target"]["version"] == "1.0"


def test_python_adapter_works_over_plain_pipes(kerf):
    serve = command(sys.executable, BUILD / "adapters/python/serve.py", "numpy")
    run = kerf("fuzz", f"exec:cat | {serve} | cat", "--op", "sqrt", "--runs", 200)
    assert (run.status, run.findings) == (0, []), run.output


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Welcome!", "not with the protocol's hello"),
        ('{"kerf_protocol": 2}', "speaks protocol 2"),
        ('{"kerf_protocol": 1}', "hello is malformed"),
        (HELLO.replace('"op"', '"backwards": true, "op"'), "did you mean 'backward'?"),
        (HELLO.replace("f32", "f33"), "hello is malformed (unknown dtype 'f33'"),
        ('{"kerf_protocol": 1, "error": "no licence; buy one"}', "no licence; buy one"),
    ],
)
def test_bad_hello_is_explained(kerf, line, words):
    assert words in kerf("fuzz", f"exec:{command('echo', line)}").complaint()


def test_deeply_nested_hello_is_explained(kerf):
    kerf.write("hello", HELLO[:-1] + ', "unsupported": ' + "[" * 500_000 + "]" * 500_000 + "}\n")
    assert "hello is malformed" in kerf("fuzz", "exec:cat hello").complaint()


def test_reply_may_spell_a_dtype_as_its_library_does(kerf):
    reply = {"status": "ok", "outputs": [{"dtype": "torch.float32", "shape": [1], "bytes": 4}]}
    case = kerf.write("case.json", {"op": "sqrt", "inputs": {"x": [0]}})
    hello = HELLO.replace('"op"', '"written_by": "me", "op"')
    answer = command("printf", r"%s\n\0\0\0\0", json.dumps(reply))
    adapter = f"exec:echo {shlex.quote(hello)}; while read request; do {answer}; done"
    run = kerf("repro", case, "--target", adapter)
    assert (run.status, run.stdout[:5]) == (0, "pass:"), run.output


def test_program_that_ends_before_its_hello_could_not_run(kerf):
    run = kerf("fuzz", "exec:echo out of luck >&2; exit 7")
    assert run.status == 2
    assert "out of luck" in run.stderr


@pytest.mark.parametrize(
    "line",
    [
        "rubbish",
        '{"status": "fine"}',
        '{"status": "died", "signal": 19}',
        '{"status": "ok", "outputs": [{"dtype": "f32", "shape": [0.5], "bytes": 0}]}',
        '{"status": "ok", "outputs": [{"dtype": "f32", "shape": [1], "bytes": -4}]}',
    ],
)
def test_rubbish_for_a_reply_is_a_crash_that_quotes_it(kerf, line):
    run = kerf("fuzz", answering(command("echo", line)), "--runs", 5)
    assert {finding["check"] for finding in run.errors} == {"crash"}, run.output
    assert "broke the protocol" in run.stdout


def test_death_keeps_its_signal(kerf):
    run = kerf("fuzz", answering("kill -FPE $$"), "--runs", 5)
    assert "SIGFPE" in run.errors[0]["message"], run.output


def test_silence_is_a_hang(kerf):
    timeouts = ["--timeout", "0.3s", "--startup-timeout", "0.3s"]
    run = kerf("fuzz", answering("true"), "--runs", 1, *timeouts)
    assert {finding["check"] for finding in run.errors} == {"hang"}, run.output
