"""--library picks the build that a native target calls."""

import json

import pytest

from support.running import without_own_sanitizers

RUNS = ["--runs", 300]


@pytest.fixture
def build(kerf, library):
    """build(FOLDER) makes FOLDER/libm.so.6. All builds need a library of one name beside them."""

    def make(folder, *flags):
        (kerf.folder / folder).mkdir(parents=True)
        soname = "-Wl,-soname,libpart.so"
        library("small_libm.c", "-DPART", soname, *flags, name=f"{folder}/libpart.so")
        linking = [f"-L{kerf.folder / folder}", "-lpart", "-Wl,-rpath,$ORIGIN", "-Wl,--build-id"]
        return library("small_libm.c", "-fno-builtin", *linking, name=f"{folder}/libm.so.6")

    return make


def test_chosen_build_is_the_one_judged_and_named(kerf, build):
    run = kerf("fuzz", "libm", "--library", build("my libm", "-DWRONG"), *RUNS)
    assert [(entry["op"], entry["dtype"]) for entry in run.report["ops"]] == [("ceil", "f32")]
    assert [error["check"] for error in run.errors] == ["value"]
    assert run.report["target"]["version"].startswith("libm.so.6, build ")


def test_replay_line_names_the_build_and_the_case_does_not(kerf, build):
    run = kerf("fuzz", "libm", "--library", build("my libm", "-DWRONG"), *RUNS)
    assert kerf.shell(run.stdout.split("replay: ")[1].splitlines()[0]).status == 1
    case = run.out / run.errors[0]["case"]
    assert "my libm" not in case.read_text()
    assert kerf("repro", case).status == 0


def test_case_cannot_name_a_build(kerf, build):
    wrong = build("wrong", "-DWRONG")
    case = {"op": "ceil", "dtype": "f32", "inputs": {"x": [0.5]}, "target": "libm"}
    assert kerf("repro", kerf.write("case.json", case), "--library", wrong).status == 1
    for more in ({"library": wrong}, {"target": f"libm --library {wrong}"}):
        assert kerf("repro", kerf.write("case.json", case | more)).status != 1


@pytest.mark.parametrize("wrong_side", ["first", "second"])
def test_each_side_of_a_diff_gets_its_own_dependencies(kerf, build, wrong_side):
    sides = [build("wrong", "-DWRONG"), build("right")]
    first, second = sides if wrong_side == "first" else reversed(sides)
    run = kerf("diff", "libm", "libm", "--library", first, "--library", second, *RUNS)
    assert {finding["blames"] for finding in run.findings} == {wrong_side}, run.output


def test_one_build_in_a_diff_goes_to_the_side_that_takes_it(kerf, build):
    run = kerf("diff", "reference", "libm", "--library", build("wrong", "-DWRONG"), *RUNS)
    assert {finding["blames"] for finding in run.findings} == {"second"}, run.output


def test_folder_stands_for_the_build_under_it(kerf, build):
    build("prefix/lib", "-DWRONG")
    assert kerf("fuzz", "libm", "--library", "prefix", *RUNS).status == 1


def test_build_in_a_project_file_is_relative_to_it(kerf, build):
    build("project/build", "-DWRONG")
    kerf.write("project/kerf.toml", '[[target]]\ntarget = "libm"\nlibrary = "build/libm.so.6"\n')
    run = kerf("fuzz", "--config", "project/kerf.toml", *RUNS)
    assert run.status == 1, run.output


@without_own_sanitizers
def test_sanitized_build_gets_its_runtime(kerf, library):
    sanitized = library("small_libm.c", "-DOVERRUN", "-fno-builtin", "-fsanitize=address")
    run = kerf("fuzz", "libm", "--library", sanitized, "--runs", 20)
    assert {error["check"] for error in run.errors} == {"memory"}, run.output


@pytest.mark.parametrize(
    ("target", "path", "words"),
    [
        ("sleef", "./absent.so", "there is no such file"),
        ("sleef", "./text.so", "cannot load ./text.so"),
        ("sleef", ".", "holds no build of sleef"),
        ("sleef", "", "--library is empty"),
        ("sleef", "libm.so.6", "does not export Sleef_malloc"),
        ("openblas", "libm.so.6", "does not export openblas_get_config"),
        ("onednn", "libm.so.6", "does not export dnnl_version"),
        ("xnnpack", "libm.so.6", "does not export xnn_create_runtime_v2"),
        ("ggml", "libm.so.6", "does not export ggml_graph_compute_with_ctx"),
        ("libm", "libstdc++.so.6", "defines no function of <math.h>"),
        ("eigen", "libm.so.6", "`kerf targets` says how"),
        ("reference", "libm.so.6", "--library does not apply to reference"),
    ],
)
def test_wrong_library_is_turned_down_with_the_cause(kerf, target, path, words):
    kerf.write("text.so", "not a library")
    assert words in kerf("fuzz", target, "--library", path).complaint()


def test_missing_library_is_listed_with_what_to_install(kerf):
    listed = {target["name"]: target for target in json.loads(kerf("targets", "--json").stdout)}
    names = ["openblas", "sleef", "onednn", "xnnpack", "ggml"]
    missing = [name for name in names if not listed[name]["available"]]
    if not missing:
        pytest.skip("every library is installed")
    for name in missing:
        assert "install" in listed[name]["reason"]
        assert "--library" in listed[name]["reason"]
        assert listed[name]["reason"] in kerf("fuzz", name).complaint()
