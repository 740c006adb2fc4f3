"""Files and flags as people save and type them mean what clean ones do."""

import json
import re
import shlex
from pathlib import Path

import pytest

from support.tools import absent, call, program

SAVED_AS = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16LE": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
}
FOLDER = "mes données (2)"
CASE = """{"op": "ReduceSum", "dtype": "FP32", "note": "première", // typed by hand
  "inputs": {"x": [[0, 0, 0, 0, 0, 0, 0, 0, 0x1.8p0,], [NaN, -Infinity, Inf, 0, 0, 0, 0, 0, 0]]},}
"""
KNOWN = """{"known": [ # déjà vu
  {"op": "SUM", "dtype": "float32", "check": "Value", "when": "any(x == -Inf) || cols >= 9",
   "reason": "défaut 🐛",},
]}
"""
PROJECT = """runs = 50  # très peu
known = "connu é.json"
corpus = "cas é"
[[target]]
target = "faulty:sum_dropped_tail"
dtype = ["Float32",]
"""


@pytest.mark.parametrize("encode", SAVED_AS.values(), ids=SAVED_AS)
def test_project_with_its_corpus_known_findings_and_report(kerf, encode):
    home = kerf.folder / FOLDER
    (home / "cas é").mkdir(parents=True)
    for name, text in {"kerf.toml": PROJECT, "connu é.json": KNOWN, "cas é/a.jsonc": CASE}.items():
        (home / name).write_bytes(encode(text))
    run = kerf("fuzz", "--config", f"{FOLDER}/kerf.toml", "--out", "résultat 1")
    assert (run.status, run.report["summary"]["engines"]["corpus"]) == (0, 1), run.output
    assert [(k["check"], k["reason"]) for k in run.report["known"]] == [("value", "défaut 🐛")]

    clean = kerf("report", "render", "résultat 1", "--format", "junit").stdout
    report = run.out / "report.json"
    report.write_bytes(encode(report.read_text().replace("\n}", ", /* checked */\n}")))
    assert kerf("report", "render", "résultat 1", "--format", "junit").stdout == clean

    run = kerf(
        "repro", f"{FOLDER}/cas é/a.jsonc", "--target", "faulty:sum_dropped_tail", "--out", "o"
    )
    assert run.case(run.errors[0])["inputs"]["x"]["data"][8:12] == [1.5, "nan", "-inf", "inf"]
    assert "added 1" in kerf("report", "accept", "o", "--known", home / "connu é.json").stdout
    assert "# déjà vu" in (home / "connu é.json").read_text()


def test_empty_file_with_a_byte_order_mark_starts_a_list(kerf):
    (kerf.folder / "known.json").write_bytes("\r\n".encode("utf-16"))
    sweep = Path(__file__).parents[1] / "compatibility/format1/sweep"
    assert kerf("report", "accept", sweep, "--known", "known.json").status == 0
    assert json.loads((kerf.folder / "known.json").read_text())["known"][0]["op"] == "gelu"


def test_flags_take_other_spellings_and_spaces(kerf):
    words = ["--op", "Exp, LOG", "--dtype", "np.Float32", "--set", "Subnormals = Flush"]
    run = kerf(
        "fuzz", "reference", *words, "--engine", "EDGES", "--runs", 20, "--timeout", "1e300H"
    )
    assert [(entry["op"], entry["dtype"], entry["settings"]) for entry in run.report["ops"]] == [
        ("exp", "f32", {"subnormals": "flush"}),
        ("log", "f32", {"subnormals": "flush"}),
    ]
    words = ["--args", " x : Float32\r", "--returns", "y:FP32"]
    run = kerf("fuzz", "libm.so.6:expf", "--op", "exp", *words, "--runs", 20)
    assert (run.status, run.report["summary"]["cases"]) == (0, 20), run.output


def test_formula_may_have_trailing_commas(kerf):
    run = kerf("ops", "--define", "y[r,c,] = RMS_Norm(\n x[r,c],\n g[c],\n eps=0x1p-20,\n)")
    assert "x: T[r,c], g: T[c]" in run.stdout, run.output


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"op": ""}, 'no "op"'),
        ({"check": None}, 'no "check"'),
        ({"input_class": "subnormals"}, "did you mean 'subnormal'?"),
        ({"input_class": "empty-axis, singular"}, "unknown input class 'empty-axis'"),
        ({"when": "x > 0,5"}, "column 6"),
        ({"example": {"op": "exp", "inputs": {"x": [1]}, "atrs": {}}}, "did you mean 'attrs'?"),
    ],
)
def test_slip_in_a_known_finding_is_pointed_out(kerf, entry, words):
    known = kerf.write("known.json", {"known": [{"op": "exp", "check": "value"} | entry]})
    assert words in kerf("fuzz", "libm", "--op", "exp", "--known", known).complaint()


@pytest.mark.parametrize(
    "flag", ["--time=1,5s", "--attr=alpha=0,5", "--ulps=1,5", "--runs=1,000", "--runs=1.000"]
)
def test_decimal_comma_in_a_flag_is_refused(kerf, flag):
    complaint = kerf("fuzz", "reference", "--op", "leaky_relu", flag).complaint()
    assert f"'{flag.rpartition('=')[2]}'" in complaint


@pytest.fixture(scope="module")
def turkish(tmp_path_factory):
    """It has a decimal comma, and its I is not the capital of i."""
    if not Path("/usr/share/i18n/locales/tr_TR").exists():
        absent("the package locales is not installed; run scripts/test-tools")
    folder = tmp_path_factory.mktemp("locale")
    call(program("localedef"), "-i", "tr_TR", "-f", "ISO-8859-9", folder / "tr_TR")
    return {"LOCPATH": str(folder), "LC_ALL": "tr_TR"}


SETS_LOCALE = r"""
#include <locale.h>
#include <stdlib.h>
__attribute__((constructor)) static void adopt(void) {
  setlocale(LC_ALL, "");
  if (getenv("LOCPATH") && *localeconv()->decimal_point != ',') abort();
}
void scaled(const float* x, float* y, long n, float s, double half) {
  for (long i = 0; i < n; ++i) y[i] = x[i] == 1 ? 0.75F : x[i] * s * (float)(half + 1);
}
"""


def test_locale_that_a_target_sets_changes_nothing(kerf, library, turkish):
    target = library(kerf.folder / kerf.write("locale.c", SETS_LOCALE)) + ":scaled"
    formula = "y[n] = MINIMUM(s, INF) * x[n] * 1.5"
    words = ["--define", formula, "--args", "x,y,n,s,0.5", "--attr", "s=0.25", "--ulps", "8.5"]

    def results(env):
        run = kerf("fuzz", target, *words, "--runs", 30, "--engine", "edges", env=env)
        assert run.status == 1, run.output
        (line, *_) = re.findall(r"replay: kerf (.*)", run.stdout)
        again = kerf(*shlex.split(line), "--export", "r.c", env=env)
        program_text = (kerf.folder / "r.c").read_text()
        return run.findings, list(map(run.case, run.findings)), again.stdout, program_text

    in_turkish = results(turkish)
    assert in_turkish == results({"LC_ALL": "C"})
    assert "y[0] = 0.75, expected 0.375" in in_turkish[2]
