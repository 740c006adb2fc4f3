"""How a formula is given, and how it reaches every process and file."""

import json
import sys

import pytest

from fused.formulas import FORMULAS

CENTRE = FORMULAS["centre"]
GATED = "y[r,c] = rms_norm(x[r,c] + res[r,c], g[c]) * silu(gate[r,c])"


def name_of(kerf, definition):
    run = kerf("ops", "--json", "--define", definition)
    assert run.status == 0, run.output
    return json.loads(run.stdout)[0]["name"]


def test_ops_shows_the_c_signature(kerf):
    inputs = "const float* x, const float* res, const float* g, const float* gate"
    assert f"f({inputs}, float* y, int64_t r, int64_t c)" in kerf("ops", "--define", GATED).stdout


def test_mistake_has_a_caret_under_it(kerf, kernels):
    formula = GATED.replace("silu", "sillu")
    run = kerf("fuzz", f"{kernels()}:gated_norm", "--define", formula)
    message, line, caret = run.stderr.splitlines()
    assert run.status == 2
    assert "did you mean 'silu'?" in message
    assert "kerf diff" in message
    assert line.strip() == formula
    assert line[caret.index("^") :].startswith("sillu")


def test_mistake_in_a_file_names_the_file_and_the_line(kerf):
    kerf.write("f.kerf", "# é\r\nh = x[r,c]\r\n\ty[r,c] = h * * 2\r\n")
    message, line, caret = kerf("ops", "--define", "@f.kerf").stderr.splitlines()
    assert "f.kerf: line 3, column 15" in message
    assert line[caret.index("^") :] == "* 2"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_file_is_the_same_formula_however_it_is_saved(kerf, encoding, newline):
    lines = [
        "# ½ of a layer",
        "",
        "y[r, c] = (x[r,c] - mean(x[r,c]))  // now centred",
        "  * s[r]",
        "",
    ]
    (kerf.folder / "f.kerf").write_bytes(newline.join(lines).encode(encoding))
    assert name_of(kerf, "f.kerf") == name_of(kerf, "@f.kerf") == name_of(kerf, CENTRE)


def test_default_of_an_op_can_be_set_and_passed(kerf, kernels):
    options = [f"{kernels()}:gated_norm", "--define", GATED, "--runs", 300]
    assert kerf("fuzz", *options).status == 1
    assert kerf("fuzz", *options, "--attr", "eps=1e-6").status == 0
    formula = "h[r,c] = x[r,c] + res[r,c]; y[r,c] = rms_norm(h, 1 + g[c])"
    options = ["--define", formula, "--args", "x,res,g,h,y,r,c,eps", "--runs", 300]
    assert kerf("fuzz", f"{kernels()}:add_norm", *options).status == 0


def test_requirement_steers_around_a_fault(kerf, kernels):
    options = ["--define", FORMULAS["add_norm"], "--require", "c % 8 == 0", "--runs", 300]
    run = kerf("fuzz", f"{kernels(faulty=True)}:add_norm", *options)
    assert run.status == 0, run.output


def test_corpus_replays_from_its_files_alone(kerf, kernels):
    honest, faulty = (f"{kernels('bf16', faulty)}:centre" for faulty in (False, True))
    options = ["--define", CENTRE, "--dtype", "bf16", "--runs", 200]
    assert kerf("corpus", "generate", honest, "--corpus", "cases", *options).status == 0
    assert kerf("corpus", "minimize", honest, "--corpus", "cases").status == 0
    assert kerf("corpus", "run", honest, "--corpus", "cases").status == 0
    assert kerf("corpus", "run", faulty, "--corpus", "cases").status == 1


def test_typed_case_holds_its_formula(kerf, kernels):
    case = kerf.write("case.json", {"define": CENTRE, "inputs": {"x": [[1, 2]], "s": [1]}})
    assert kerf("repro", case, "--target", f"{kernels()}:centre").status == 0
    replay = ["repro", case, "--target", f"{kernels(faulty=True)}:centre"]
    assert kerf(*replay).status == 1
    assert "another op or formula" in kerf(*replay, "--define", GATED).complaint()


def test_finding_id_depends_on_the_formula_and_not_on_its_spacing(kerf, kernels):
    def ids(formula):
        run = kerf("fuzz", f"{kernels(faulty=True)}:centre", "--define", formula, "--runs", 200)
        assert run.case(run.errors[0])["define"] == run.errors[0]["define"] == formula
        return {error["id"] for error in run.errors}

    assert ids(CENTRE) == ids(CENTRE.replace(" ", ""))
    assert ids(CENTRE).isdisjoint(ids(CENTRE + " * 1"))


@pytest.mark.parametrize("declaration", ["", "@kerf.kernel(op='fused')\n"])
def test_python_function_gets_inputs_and_scalars(kerf, declaration):
    pytest.importorskip("numpy")
    source = f"import kerf\n{declaration}def f(a, b, alpha):\n    return a @ b * abs(alpha)\n"
    options = [f"py:{kerf.write('mine.py', source)}:f", "--python", sys.executable]
    options += ["--define", FORMULAS["scaled_product"], "--runs", 200]
    assert kerf("fuzz", *options, "--attr", "alpha=2").status == 0
    run = kerf("fuzz", *options)
    assert run.case(run.errors[0])["attrs"]["alpha"] < 0


def test_plugin_offers_a_kernel_for_the_formula(kerf, library):
    plugin = library("plugin.c")
    assert kerf("fuzz", plugin, "--define", "y[n] = x[n] * x", "--runs", 300).status == 0
    run = kerf("fuzz", plugin, "--define", "y[n] = x[n] * abs(x)", "--runs", 300)
    assert kerf("repro", run.out / run.errors[0]["case"], "--target", plugin).status == 1
    assert "--define" in kerf("fuzz", plugin).complaint()


def test_two_targets_are_diffed_under_a_formula(kerf, kernels):
    sides = [f"{kernels(faulty=faulty)}:centre" for faulty in (False, True)]
    run = kerf("diff", *sides, "--define", CENTRE, "--runs", 200)
    assert {(error["blames"], error["bound"]) for error in run.errors} == {("second", "derived")}
