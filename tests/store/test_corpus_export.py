"""`kerf corpus export` writes what NumPy reads without pickles, and can test a kernel with."""

import json

import numpy as np


def exported(kerf, *options):
    run = kerf("corpus", "export", "--corpus", "cases", "--out", "out/cases.npz", *options)
    assert run.status == 0, run.output
    return np.load(kerf.folder / "out/cases.npz")


def names_in(arrays):
    return [key.removesuffix("/op") for key in arrays if key.endswith("/op")]


def admits(arrays, prefix, y):
    low, high, nan_ok = (arrays[f"{prefix}/{key}"] for key in ("low", "high", "nan_ok"))
    assert low.shape == y.shape
    return bool(np.where(np.isnan(y), nan_ok, (low <= y) & (y <= high)).all())


def test_bounds_pass_numpy_and_fail_a_kernel_that_is_slightly_off(kerf):
    options = ["--op", "exp", "--dtype", "f16,f32,f64", "--runs", 30, "--corpus", "cases"]
    assert kerf("corpus", "generate", "reference", *options).status == 0
    arrays = exported(kerf)
    assert len(names_in(arrays)) == len(list((kerf.folder / "cases").glob("*.json")))
    caught = set()
    for name in names_in(arrays):
        x, y = arrays[f"{name}/inputs/x"], f"{name}/answers/0/outputs/y"
        with np.errstate(all="ignore"):
            right = np.exp(x.astype(np.longdouble))
            assert admits(arrays, y, right.astype(x.dtype))
            if not admits(arrays, y, (right * (1 + 64 * np.finfo(x.dtype).eps)).astype(x.dtype)):
                caught.add(str(arrays[f"{name}/dtype"]))
    assert caught == {"f16", "f32", "f64"}
    assert all("-f16-" in name for name in names_in(exported(kerf, "--dtype", "f16")))


def test_typed_case_gets_the_oracles_answers_and_keeps_all_its_parts(kerf):
    kerf.write("cases/ties/tie.json", {"op": "argmax", "inputs": {"x": [[3, 1, 3], [0, 2, 1]]}})
    kerf.write("cases/empty.json", {"op": "argmax", "inputs": {"x": [[]]}})
    rounding = {
        "op": "round",
        "dtype": "bf16",
        "inputs": {"x": [2.5, "nan"]},
        "attrs": {"halves": "away"},
        "layouts": {"x": "stepped"},
        "output_grads": {"y": [1, 2]},
        "earlier_calls": [{"inputs": {"x": [7]}}],
    }
    kerf.write("cases/round.json", rounding)
    arrays = exported(kerf)
    answers = [key for key in arrays if key.startswith("ties/tie/") and key.endswith("one_of")]
    assert {index for key in answers for index in arrays[key][0]} == {0, 2}
    assert arrays["empty/call"] == "refuses"
    assert arrays["empty/inputs/x"].shape == (1, 0)
    assert (arrays["round/dtype"], arrays["round/attrs/halves"]) == ("bf16", "away")
    assert admits(arrays, "round/answers/0/outputs/y", np.array([3, np.nan]))
    assert not admits(arrays, "round/answers/0/outputs/y", np.array([3, 0]))
    assert arrays["round/answers/0/input_grads/x/value"].shape == (2,)
    assert arrays["round/strides/x"].tolist() == [2]
    assert arrays["round/output_grads/y"].tolist() == [1, 2]
    assert arrays["round/earlier_calls/0/inputs/x"].tolist() == [7]


def test_same_corpus_gives_the_same_bytes_in_any_time_zone(kerf):
    kerf.write("cases/a.json", {"op": "exp", "inputs": {"x": [1]}})
    for zone in ("UTC0", "FAR-13"):
        kerf("corpus", "export", "--corpus", "cases", "--out", f"{zone}.npz", env={"TZ": zone})
    assert (kerf.folder / "UTC0.npz").read_bytes() == (kerf.folder / "FAR-13.npz").read_bytes()


def test_mistake_leaves_an_earlier_file_alone(kerf):
    case = {"op": "exp", "inputs": {"x": [1]}}
    kerf.write("cases/a.json", case)
    kerf.write("old.npz", "old")
    command = ["corpus", "export", "--corpus", "cases", "--out", "old.npz"]
    assert "no such case" in kerf(*command, "--op", "log").complaint()
    assert "end its name in .npz" in kerf(*command, "--out", "cases/a.json").complaint()
    assert json.loads((kerf.folder / "cases/a.json").read_text()) == case
    kerf.write("cases/b.json", case | {"expected": {"call": "computes", "answers": [[[1]]]}})
    assert "b.json" in kerf(*command).complaint()
    assert (kerf.folder / "old.npz").read_text() == "old"
