"""kerf sweep, against answers that Python works out by itself."""

import math
import re
import struct
from decimal import Decimal

import pytest

from support.paths import BUILD


def bits(x):
    return struct.unpack("I", struct.pack("f", x))[0]


def floats_between(least, most):
    return abs(bits(most) - bits(least)) + 1


def sweep_of(run):
    (entry,) = run.report["ops"]
    return entry["sweep"]


def spans(sweep):
    return [(i["severity"], i["from"], i["to"], i["failing"]) for i in sweep["intervals"]]


def test_every_f16_is_tried_and_the_worst_error_is_the_true_one(kerf):
    run = kerf("sweep", "reference", "--op", "sqrt", "--dtype", "f16")
    sweep = sweep_of(run)
    assert (run.status, sweep["inputs"], sweep["compared"]) == (0, 65536, 65536)
    assert sweep["exhaustive"]
    errors = []
    for pattern in range(1, 0x7C00):
        exact = math.sqrt(struct.unpack("e", struct.pack("H", pattern))[0])
        rounded = struct.unpack("e", struct.pack("e", exact))[0]
        errors.append(abs(rounded - exact) / 2.0 ** (math.frexp(exact)[1] - 11))
    assert sweep["worst"]["ulps"] == pytest.approx(max(errors), abs=1e-9)
    assert "65,536 inputs, all within the bound" in run.stdout


def test_one_wrong_input_in_eight_million_is_found_and_replays(kerf, library):
    target = library("swept.c", "-lm") + ":exp_with_a_speck"
    run = kerf("sweep", target, "--op", "exp", "--from", 1, "--to", 2)
    sweep = sweep_of(run)
    assert (run.status, sweep["inputs"]) == (1, 2**23 + 1)
    assert spans(sweep) == [("error", "1.2345678", "1.2345678", 1)]
    assert sweep["worst"]["x"] == "1.2345678"
    assert 11.5 <= sweep["worst"]["ulps"] <= 12.5
    (line,) = re.findall(r"^  replay: (.*)$", run.stdout, re.MULTILINE)
    assert kerf.shell(line).status == 1


def test_claim_of_the_user_is_what_it_holds_the_kernel_to(kerf, library):
    target = library("swept.c", "-lm") + ":exp_with_a_speck"
    command = ["sweep", target, "--op", "exp", "--from", 1.2, "--to", 1.3, "--ulps"]
    assert (kerf(*command, 13).status, kerf(*command, 11).status) == (0, 1)


@pytest.mark.parametrize(
    ("limits", "ends", "jobs"),
    [((2, 3), ("2.71828", "2.7182999"), 1), ((-3, -2), ("-2.7182999", "-2.71828"), 3)],
)
def test_interval_has_its_exact_ends(kerf, limits, ends, jobs):
    options = ["--from", limits[0], "--to", limits[1], "--jobs", jobs]
    run = kerf("sweep", BUILD / "plugins/deep.so", "--op", "tanh", *options)
    count = floats_between(2.71828, 2.7183) - 1
    assert spans(sweep_of(run)) == [("error", *ends, count)]
    assert sweep_of(run)["compared"] == floats_between(2, 3)
    assert f"error for x in [{ends[0]}, {ends[1]}]: all {count} inputs" in run.stdout


def test_errors_and_warnings_have_intervals_of_their_own(kerf, library):
    command = ["sweep", library("swept.c", "-lm") + ":exp_with_rough_ends", "--op", "exp"]
    low = kerf(*command, "--from=-200", "--to=-80")
    ((severity, least, most, _),) = spans(sweep_of(low))
    assert (low.status, severity, low.findings[0]["check"]) == (0, "warning", "flush")
    # From where the result outgrows its allowance of 8 subnormal steps, to where it is normal.
    assert float(least) == pytest.approx(math.log(8.5 * 2.0**-149), abs=1e-3)
    assert float(most) == pytest.approx(math.log(2.0**-126), abs=1e-4)
    high = kerf(*command, "--from", 80, "--to", "inf")
    # One more step of x, which the `conditioning` model grants, takes the last result to inf.
    assert spans(sweep_of(high)) == [
        ("error", "88.00001", "88.722824", floats_between(88.00001, 88.722824)),
        ("warning", "88.72283", "88.72283", 1),
    ]
    assert [error["check"] for error in high.errors] == ["nonfinite"]


def test_crash_is_a_finding_and_the_rest_is_still_swept(kerf, library):
    target = library("swept.c", "-lm") + ":exp_that_crashes"
    run = kerf("sweep", target, "--op", "exp", "--from", 1, "--to", 2)
    (error,) = run.errors
    assert (error["check"], run.case(error)["inputs"]["x"]["data"]) == ("crash", [1.5])
    assert 0.9 < sweep_of(run)["compared"] / sweep_of(run)["inputs"] < 1
    assert "with no result for" in run.stdout


def test_known_crash_does_not_excuse_the_inputs_that_it_cost(kerf, library):
    target = library("swept.c", "-lm") + ":exp_that_crashes"
    command = ["sweep", target, "--op", "exp", "--from", 1, "--to", 2]
    kerf("report", "accept", kerf(*command).out, "--known", "known.json")
    run = kerf(*command, "--known", "known.json")
    assert (run.status, run.findings) == (2, [])
    assert "gave no result for" in run.report["problems"][0]
    assert run.report["summary"]["elements"] == sweep_of(run)["compared"]


def test_hang_after_survived_crashes_is_found(kerf, library):
    target = library("swept.c", "-lm") + ":exp_that_crashes_and_hangs"
    run = kerf("sweep", target, "--op", "exp", "--from", 1, "--to", 2, "--timeout", "1s")
    assert sorted(error["check"] for error in run.errors) == ["crash", "hang"]


def test_neighbouring_faults_are_both_findings(kerf, library):
    target = library("swept.c", "-lm") + ":exp_with_close_faults"
    run = kerf("sweep", target, "--op", "exp", "--from", 1.2, "--to", 1.3)
    assert sorted(error["check"] for error in run.errors) == ["nonfinite", "value"]


def test_finding_stays_within_the_range(kerf, library):
    target = library("swept.c", "-lm") + ":exp_for_a_range"
    run = kerf("sweep", target, "--op", "exp", "--from", 1.1, "--to", 1.3)
    (error,) = run.errors
    (x,) = run.case(error)["inputs"]["x"]["data"]
    assert 1.2 <= x <= 1.3


def test_calls_meet_the_requirements(kerf, library):
    command = ["sweep", library("swept.c", "-lm") + ":exp_in_eights", "--op", "exp"]
    command += ["--from", 1, "--to", 1.0000012]
    assert kerf(*command).status == 1
    run = kerf(*command, "--require", "n % 8 == 0")
    assert (run.status, sweep_of(run)["compared"]) == (0, 11)


def test_f64_is_sampled_and_its_error_has_fractions_of_an_ulp(kerf):
    run = kerf("sweep", "libm", "--op", "exp", "--dtype", "f64", "--samples", 200_000)
    sweep = sweep_of(run)
    assert (run.status, sweep["exhaustive"]) == (0, False)
    x, y = (float(sweep["worst"][name]) for name in "xy")
    error = abs(Decimal(y) - Decimal(x).exp()) / Decimal(math.ulp(y))
    assert sweep["worst"]["ulps"] == pytest.approx(float(error), abs=1e-6)
    assert 0.49 < error < 1


def test_page_plots_the_error(kerf):
    run = kerf("sweep", "reference", "--op", "tanh", "--dtype", "bf16")
    page = kerf("report", "render", run.out, "--format", "html").stdout
    plot = page[page.index("<h2>Sweeps") :]
    assert plot.count("<circle") == len(sweep_of(run)["peaks"]["x"]) > 100


def test_error_that_is_not_finite_is_null_and_the_worst_of_a_merge(kerf):
    fault = ["faulty:gelu_tanh_substituted", "--dtype", "f32", "--from", 1, "--to", 1.001]
    report = kerf("sweep", *fault).report
    sweep = report["ops"][0]["sweep"]
    sweep["worst"]["ulps"] = sweep["peaks"]["ulps"][0] = None
    report["findings"][0]["result"]["ratios"][0] = None
    endless = kerf.write("kerf-out/endless.json", report)
    assert kerf("report", "merge", "kerf-out", endless, "--out", "both").status == 1
    page = kerf("report", "render", "both", "--format", "html")
    assert "the worst is inf ULP off" in page.stdout, page.output
    assert kerf("report", "render", endless, "--format", "html").status == 0


def test_without_op_it_takes_the_unary_ones(kerf):
    run = kerf("sweep", "libm", "--dtype", "f32", "--from", 0.5, "--to", 0.501)
    ops = {entry["op"] for entry in run.report["ops"]}
    assert run.status == 0, run.output
    assert {"exp", "floor"} <= ops
    assert "pow" not in ops


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--op", "softmax"], "softmax is not a function of one number"),
        (["--op", "abs", "--dtype", "i32"], "i32 is not f16, bf16, f32 or f64"),
        (["--op", "exp", "--from", 2, "--to", 1], "--from is above --to"),
        (["--op", "exp", "--from", "nan"], "--from is 'nan'"),
        (["--op", "exp", "--dtype", "f32", "--samples", 10], "--samples is for f64"),
    ],
)
def test_bad_input_is_named(kerf, options, words):
    assert words in kerf("sweep", "reference", *options).complaint()
