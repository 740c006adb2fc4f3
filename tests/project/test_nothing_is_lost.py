"""No case, file or target of the user's is replaced, skipped or taken for another."""

import pytest


def replay(kerf, run, finding):
    return kerf("repro", run.out / finding["case"], *finding["replay_options"]).status


@pytest.fixture
def two_builds(kerf, library):
    def build(folder, *faults):
        (kerf.folder / folder).mkdir()
        flags = (f"-D{fault}" for fault in faults)
        return library("kernels.c", *flags, name=f"{folder}/libk.so") + ":row_sum"

    return build


def test_two_faults_with_one_id_keep_a_case_each(kerf, two_builds):
    targets = [two_builds("a", "DROPS_ONE_OF_17"), two_builds("b", "HALVES_LONG_ROWS")]
    runs = [kerf("fuzz", t, "--op", "sum", "--runs", 1000, "--corpus", "corpus") for t in targets]
    first, second = (run.errors[0] for run in runs)
    assert first["id"] == second["id"]
    assert [replay(kerf, run, run.errors[0]) for run in runs] == [1, 1]
    for target in targets:
        assert kerf("corpus", "run", target, "--op", "sum", "--corpus", "corpus").status == 1


def test_two_libraries_with_one_file_name_are_two_targets(kerf, two_builds):
    targets = [two_builds("a", "DROPS_ONE_OF_17"), two_builds("b", "DROPS_ONE_OF_17")]
    entries = "".join(f'[[target]]\ntarget = "{target}"\nop = "sum"\n' for target in targets)
    kerf.write("kerf.toml", "runs = 2000\n" + entries)
    assert [error["target"] for error in kerf("fuzz").errors] == targets
    kerf("report", "accept", "kerf-out/targets/libk-so-row_sum", "--known", "known.json")
    errors = kerf("fuzz", "--known", "known.json").errors
    assert [error["target"] for error in errors] == targets[1:]


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (["repro", "corpus/a.json", "--target", "libm", "--export"], "mine.c"),
        (["corpus", "export", "--corpus", "corpus", "--out"], "mine.npz"),
        *(
            (["report", "render", "kerf-out", "--format", form, "--out"], "mine")
            for form in ("junit", "sarif", "markdown", "html")
        ),
    ],
)
def test_output_replaces_only_what_kerf_wrote(kerf, command, name):
    kerf.write("corpus/a.json", {"op": "exp", "inputs": {"x": [1]}})
    kerf("corpus", "run", "libm", "--corpus", "corpus")
    assert [kerf(*command, name).status for _ in range(2)] == [0, 0]
    kerf.write(name, "my work")
    assert f"did not write {name}" in kerf(*command, name).complaint()
    assert (kerf.folder / name).read_text() == "my work"


ROW_OF_17 = {"op": "sum", "inputs": {"x": [[1] * 17]}}


def test_linked_folder_of_a_corpus_is_read(kerf, build):
    kerf.write("elsewhere/bug.json", ROW_OF_17)
    kerf.write("corpus/one.json", {"op": "sum", "inputs": {"x": [[1]]}})
    (kerf.folder / "corpus/more").symlink_to("../elsewhere")
    target = build("DROPS_ONE_OF_17")
    assert kerf("corpus", "run", target, "--op", "sum", "--corpus", "corpus").status == 1


@pytest.mark.parametrize("command", [["corpus", "run"], ["fuzz", "--runs", 100]])
def test_case_that_no_kernel_takes_is_named(kerf, build, command):
    kerf.write("corpus/bug.json", ROW_OF_17)
    kerf.write("corpus/one.json", {"op": "sum", "inputs": {"x": [[1]]}})
    run = kerf(*command, build(), "--op", "sum", "--corpus", "corpus", "--require", "cols < 9")
    assert (run.status, "corpus/bug.json" in run.report["problems"][0]) == (2, True)


def test_search_holds_a_case_to_its_own_settings(kerf):
    command = ["fuzz", "reference", "--op", "argmax", "--dtype", "f32", "--runs", 50]
    statuses = set()
    for ties in ("first", "last"):
        case = {"op": "argmax", "inputs": {"x": [[1, 1]]}, "settings": {"argmax.ties": ties}}
        kerf.write(f"{ties}/tie.json", case)
        statuses.add(kerf(*command, "--corpus", ties).status)
    assert statuses == {0, 1}


def test_typed_profile_goes_before_the_saved_one(kerf):
    case = {"op": "exp", "inputs": {"x": [1]}, "settings": {"functions": "approximate"}}
    kerf.write("corpus/a.json", case)
    command = ["corpus", "run", "libm", "--corpus", "corpus"]
    assert kerf(*command).report["ops"][0]["settings"] == case["settings"]
    assert kerf(*command, "--profile", "default").report["ops"][0]["settings"] == {}


def test_minimize_deletes_nothing_that_another_build_chose(kerf, library):
    def corpus(command, *flags):
        target = library("kernels.c", *flags) + ":row_sum"
        budget = ["--runs", 500] if command == "generate" else []
        assert kerf("corpus", command, target, "--op", "sum", "--corpus", "c", *budget).status == 0
        return {path.name for path in (kerf.folder / "c").iterdir()}

    generated = corpus("generate", "-O3", "-fsanitize-coverage=trace-pc")
    assert corpus("minimize") == generated
    after = corpus("minimize", "-O0", "-fsanitize-coverage=trace-pc")
    assert after != generated
    assert {name.removesuffix(".redundant") for name in after} == generated


def test_corpus_commands_read_the_project_file(kerf, build):
    project = f'runs = 500\ncorpus = "cases"\n[[target]]\ntarget = "{build()}"\nop = "sum"\n'
    kerf.write("kerf.toml", project)
    for command in (["generate"], ["minimize"], ["run"], ["export", "--out", "all.npz"]):
        run = kerf("corpus", *command)
        assert run.status == 0, run.output
    build("DROPS_TAIL")
    assert kerf("corpus", "run").status == 1
