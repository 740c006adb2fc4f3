"""A finding says where its fault lives. The expected lines follow from the kernels' source."""

import re

import pytest


def replay(kerf, fault, op, inputs, **attrs):
    case = kerf.write("case.json", {"op": op, "dtype": "f32", "inputs": inputs, "attrs": attrs})
    run = kerf("repro", case, "--target", f"faulty:{fault}", "--out", "out", "--timeout", "1s")
    assert run.status == 1, run.output
    (finding,) = run.findings
    for line in finding["boundary"]:
        assert run.stdout.count(f"  {line}\n") == 1
    assert run.stdout.count("passes") == len(finding["boundary"])
    return finding


@pytest.mark.parametrize(
    ("fault", "op", "inputs", "line"),
    [
        (
            "sum_dropped_tail",
            "sum",
            {"x": [[0] * 8 + [1]]},
            "fails for cols = 9..15, 17..23, 25, 26; passes for 8, 16, 24, 32",
        ),
        (
            "sqrt_unassigned_remainder",
            "sqrt",
            {"x": [0] * 65},
            "fails for n = 65..67, 69..71, 73..75; passes for 64, 68, 72, 76",
        ),
        (
            "tanh_unmasked_store",
            "tanh",
            {"x": [0]},
            "fails for n = 1..3, 5..7, 9..11; passes for 4, 8, 12",
        ),
        # Wherever the failing value has to be, a longer or shorter case still has it there.
        (
            "sum_split_skips_one",
            "sum",
            {"x": [[0] * 50000 + [1] + [0] * 50000]},
            r"fails for cols = 100000..1000\d\d; passes for 99999",
        ),
        (
            "conv1d_drops_channel_tail",
            "conv1d",
            {"x": [[[0]] * 16 + [[1]]], "w": [[[0]] * 16 + [[1]]], "bias": [0]},
            "fails for channels = 17..31, 33, 34; passes for 16, 32, 64",
        ),
        (
            "layer_norm_divides_by_width",
            "layer_norm",
            {"x": [[]], "gamma": [], "beta": []},
            "fails for cols = 0; passes for 1..17, 32",
        ),
    ],
)
def test_lengths(kerf, fault, op, inputs, line):
    (said,) = replay(kerf, fault, op, inputs)["boundary"]
    assert re.fullmatch(line, said)


# ln(FLT_MAX) = 88.7228, and cosh overflows at 89.416.
@pytest.mark.parametrize(
    ("fault", "x", "fails", "passes"),
    [
        ("sigmoid_inf_over_inf", 100, "x >= 88.73", "88.72"),
        ("tanh_exp_overflow", 1e30, "x >= 44.37", "44.36"),
        ("cosh_exp_overflow", 89, "|x| in [88.73, 89.41]", "±88.72, ±89.42"),
        ("floor_through_int32", 5e9, "|x| in [2.148e9, 3.4028235e38]", "±2.147e9, ±inf"),
    ],
)
def test_values(kerf, fault, x, fails, passes):
    (said,) = replay(kerf, fault, fault.split("_")[0], {"x": [x]})["boundary"]
    assert re.sub(r" \(all \d\d tried\)", "", said) == f"fails for {fails}; passes for {passes}"


def test_a_size_and_an_attribute(kerf):
    inputs = {"a": [[0] * 65], "b": [[0]] * 65, "c": [[1]]}
    finding = replay(kerf, "gemm_beta_per_panel", "gemm", inputs, beta=-1)
    sizes, attribute = finding["boundary"]
    assert sizes == "fails for k = 65..82, 128; passes for 64"
    assert re.fullmatch(r"fails for beta = .*-1, .*; passes for 0, 1", attribute)
    assert finding["passes_with"] == "k = 64"


def test_a_second_zero_does_not_pass_for_a_cure_by_length(kerf):
    case = {"op": "prod", "dtype": "f32", "inputs": {"x": [[0]]}, "output_grads": {"y": [1]}}
    run = kerf("repro", kerf.write("c.json", case), "--target", "faulty:prod_gradient_zero_at_zero")
    assert "fails for x = ±0; passes for ±1e-45" in run.stdout
    assert "cols" not in run.stdout


@pytest.mark.parametrize(
    ("fault", "op", "x", "change"),
    [
        ("relu_by_multiplication", "relu", "-inf", "x[0] = -3.4e38"),
        ("log_endless_reduction", "log", "inf", "x[0] = 3.4e38"),
    ],
)
def test_a_single_failing_value_is_not_said_again(kerf, fault, op, x, change):
    finding = replay(kerf, fault, op, {"x": [x]})
    assert (finding["boundary"], finding["passes_with"]) == ([f"passes with {change}"], change)


def test_search_replay_merge_and_renderers_say_the_same(kerf):
    line = "fails for cols = 9..15, 17..23, 25, 26; passes for 8, 16, 24, 32"
    run = kerf("fuzz", "faulty:sum_dropped_tail", "--runs", 1000)
    assert [finding["boundary"] for finding in run.errors] == [[line]]
    merged = kerf("report", "merge", "kerf-out/report.json", "--out", "merged")
    assert merged.errors[0]["boundary"] == [line]
    texts = [run, merged, kerf("repro", run.out / run.errors[0]["case"])]
    for form in ("junit", "sarif", "markdown", "html"):
        texts.append(kerf("report", "render", "merged/report.json", "--format", form))
    for text in texts:
        assert line in text.stdout
        assert "passes with" not in text.stdout
