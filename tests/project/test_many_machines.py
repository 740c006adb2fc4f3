"""The examples for Slurm and GitHub Actions, with the lines that they hold."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import KERF, ROOT
from support.schemas import read_valid
from support.tools import absent, call, program, tool_file

EXAMPLES = ROOT / "docs/examples"
WORKFLOW = EXAMPLES / "github-matrix.yml"
ISOLATED = ["unshare", "--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
PROJECT = """
runs = 2000
[[target]]
target = "faulty:sum_two_faults"
[[target]]
target = "reference"
op = "exp"
"""


def with_kerf():
    return {"PATH": f"{KERF.parent}:{os.environ['PATH']}"}


def test_slurm_array_is_merged_and_a_lost_shard_repeated(tmp_path):
    for name in ("ip", "munged", "slurmctld", "slurmd", "sbatch"):
        program(name)
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode != 0:
        pytest.skip("a Slurm of its own needs the right to make namespaces")
    (tmp_path / "kerf.toml").write_text(PROJECT)
    script = Path(shutil.copy(EXAMPLES / "slurm.sh", tmp_path)).read_text()
    submit, merge = re.findall(r"^#   (.*)", script, re.MULTILINE)
    session = f"""
        {submit.replace("slurm.sh --time 1h", "--array=1-4 slurm.sh --seed 7")}
        {merge}; echo "whole: $?"
        mv kerf-out whole
        rm -r kerf-$job/shard-3
        {merge}
        KERF_SHARDS=4 sbatch --wait --array=3 slurm.sh --seed 7
        kerf report merge kerf-*/shard-* --out repeated; true
    """
    slurm = [*ISOLATED, Path(__file__).parent / "one_node_slurm.sh", tmp_path / "slurm"]
    output = call(*slurm, "bash", "-c", session, cwd=tmp_path, env=with_kerf())
    assert "whole: 1" in output
    whole, partial, repeated = (
        read_valid("report", tmp_path / name / "report.json")
        for name in ("whole", "kerf-out", "repeated")
    )
    assert (whole["shards"]["numbers"], whole["seed"]) == ([1, 2, 3, 4], 7)
    assert sorted(finding["check"] for finding in whole["findings"]) == ["nonfinite", "value"]
    assert partial["problems"] == ["missing shards: 3 of 4"]
    assert (repeated["problems"], repeated["summary"]["cases"]) == ([], whole["summary"]["cases"])


def test_workflows_pass_actionlint(tmp_path):
    actionlint = tool_file("actionlint/bin/actionlint")
    (short,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "readme.yml").write_text(f"on: push\n{short}")
    call(actionlint, "-shellcheck", program("shellcheck"), WORKFLOW, tmp_path / "readme.yml")
    (tmp_path / "typo.yml").write_text(WORKFLOW.read_text().replace("matrix.shard", "matrix.part"))
    assert '"part" is not defined' in call(actionlint, tmp_path / "typo.yml", status=1)


def test_workflows_steps_search_merge_and_render(tmp_path):
    try:
        import yaml
    except ImportError:
        absent("Python has no yaml; run scripts/test-tools")
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"]
    steps = {step.get("name"): step.get("run") for job in jobs.values() for step in job["steps"]}

    def run(name, status=0, **env):
        call("bash", "-e", "-c", steps[name], cwd=tmp_path, env=with_kerf() | env, status=status)

    shards = jobs["fuzz"]["strategy"]["matrix"]["shard"]
    run("Search", status=1, SHARD=1, SHARDS=len(shards))  # There is no kerf.toml yet.
    (tmp_path / "kerf.toml").write_text(PROJECT)
    for shard in shards:
        run("Search", SHARD=shard, SHARDS=len(shards))
    run("Merge", status=1)
    run("Render", GITHUB_STEP_SUMMARY="summary.md")
    assert (tmp_path / "summary.md").read_text().count("### `error[") == 2
