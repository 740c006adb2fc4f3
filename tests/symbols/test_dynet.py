"""The dynet target finds the fault in batched sparsemax, or says how to get built."""

from support.paths import BUILD


def test_dynet_is_searched_if_it_is_built_and_explained_if_not(kerf):
    run = kerf("fuzz", "dynet", "--op", "sparsemax", "--runs", 500)
    if not (BUILD / "plugins" / "dynet.so").exists():
        assert "-DKERF_DYNET=" in run.complaint()
    elif run.report["target"]["version"] == "2.1":
        assert "gradient" in {finding["check"] for finding in run.errors}, run.output
    else:
        assert run.report["summary"]["cases"] > 0, run.output
