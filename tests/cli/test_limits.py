"""What is beyond a limit is refused at once, and with no memory for what it declares."""

import json
import struct

import pytest

from support.paths import ROOT

# Less than the largest tensor that a case may have.
MEGABYTES = 100
REPORT = (ROOT / "tests/compatibility/format1/sweep/report.json").read_text()
CRASH = (ROOT / "tests/compatibility/format1/cases/crash-binary").read_bytes()

LINES = {
    "case": "repro file --target reference",
    "known": "fuzz reference --op exp --known file",
    "report": "report render file --format html",
    "project": "fuzz --config file",
    "formula": "ops --define @file",
}


def case(op, **inputs):
    return json.dumps({"op": op, "dtype": "f64", "inputs": inputs})


def ragged(rank):
    return [ragged(rank - 1)] + [0] * 7 if rank else 0


def empty(*shape):
    return {"shape": shape, "data": []}


def with_shape(*sizes):
    old = struct.pack("<Bqq", 2, 1, 11)
    assert old in CRASH
    return CRASH.replace(old, struct.pack(f"<B{len(sizes)}q", len(sizes), *sizes))


@pytest.mark.parametrize(
    ("kind", "contents", "words"),
    [
        ("case", case("exp", x=empty(1 << 40, 1 << 40)), "limit is 16777216 elements"),
        ("case", case("exp", x=empty(1 << 24)), "make them agree"),
        ("case", case("exp", x=ragged(8)), "ragged"),
        ("case", case("exp", x=ragged(9)), "more axes than kerf's limit of 8"),
        ("case", case("matmul", a=empty(9999, 0), b=empty(0, 9999)), "beyond kerf's limits"),
        ("case", case("random_uniform", n=1 << 62), "n is 4611686018427387904"),
        ("case", json.dumps(dict.fromkeys(range(5000))), "keys in one object than kerf's limit"),
        ("case", with_shape(4096, 4096), "ends too early"),
        ("case", with_shape(1 << 32, 1 << 32), "too large"),
        ("case", with_shape(*[1] * 9), "too high a rank"),
        ("known", "[" * 10**6, "nests deeper than kerf's limit of 32"),
        ("report", REPORT.replace('"shape": [1]', f'"shape": {[1] * 9}'), "shape is too long"),
        ("report", REPORT.replace('"first": 0', f'"first": {2**63 - 1}'), "first cannot be"),
        ("report", REPORT.replace('"errors": 1,', '"errors": 1e300,'), "summary.errors is not"),
        ("project", "set" + ".a" * 10**5 + " = 1", "more dots than kerf's limit"),
        ("project", "op = " + "[" * 10**5, "nested value depth of 16"),
        ("project", "#" * 2**20 + "\n", "limit of 1 MiB"),
        ("formula", "y[n] = " + "(" * 5000, "more than 64 levels"),
        ("formula", "#" * 2**16 + "\n", "limit of 65536 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_refused_within_a_memory_limit(kerf, kind, contents, words):
    (kerf.folder / "file").write_bytes(contents.encode() if isinstance(contents, str) else contents)
    run = kerf.within_memory(MEGABYTES, LINES[kind])
    assert (run.status, words in run.stderr) == (2, True), run.output
