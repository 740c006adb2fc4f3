"""Runs kerf on one release, and reads its reports."""

import json
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from installed import RELEASES, CouldNotRun
from running import BUILD, KERF, ROOT, Json


def portable(text: str) -> str:
    """Without this machine's paths and addresses."""
    for folder, name in ((RELEASES, "RELEASES"), (BUILD, "build"), (ROOT, "."), (Path.home(), "~")):
        text = text.replace(f"{folder.resolve()}/", f"{name}/").replace(f"{folder}/", f"{name}/")
    return re.sub(r"\b0x[0-9a-f]{9,}\b", "ADDRESS", text)


@dataclass
class Report:
    folder: Path
    json: Json

    @staticmethod
    def read(folder: Path) -> "Report":
        try:
            report = Report(folder, json.loads((folder / "report.json").read_text()))
            interrupted = report.json["summary"]["interrupted"]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise CouldNotRun(f"{folder} has no report of kerf's ({error})") from error
        if interrupted:
            raise CouldNotRun(f"the run in {folder} was interrupted")
        return report

    @property
    def target(self) -> str:
        return str(self.json["target"]["name"])

    @property
    def version(self) -> str:
        return str(self.json["target"]["version"])

    @property
    def instruction_set(self) -> str:
        """The widest, since libraries choose their kernels by it."""
        names = {
            "amx_tile": "AMX",
            "avx512f": "AVX-512",
            "avx2": "AVX2",
            "sse2": "SSE2",
            "sve": "SVE",
            "asimd": "NEON",
        }
        return next((names[flag] for flag in names if flag in self.json["cpu_features"]), "other")

    @property
    def errors(self) -> list[Json]:
        """Those that are not known."""
        return [finding for finding in self.json["findings"] if finding["severity"] == "error"]

    def case(self, finding: Json) -> Json:
        case: Json = json.loads((self.folder / finding["case"]).read_text())
        return case

    def text(self, finding: Json) -> str:
        """As kerf prints it, but for the target's own output and the replay line."""
        left_out = ("detail", "entry", "link", "reason", "when")
        alone = {key: value for key, value in finding.items() if key not in left_out}
        report = self.json | {"findings": [alone], "known": [], "stale": [], "problems": []}
        # So that a warning is shown in full too.
        report["fail_on"] = "warning"
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "cases").mkdir()
            shutil.copy(self.folder / finding["case"], Path(folder, "cases"))
            Path(folder, "report.json").write_text(json.dumps(report))
            command = [str(KERF), "report", "render", folder, "--format", "markdown"]
            page = subprocess.check_output(command, text=True)
        headline, _, _fence, *lines, _replay, _fence = page.partition("\n### ")[2].splitlines()
        return portable("\n".join([headline.strip("` "), *lines]))


@dataclass
class Runner:
    target: str
    options: list[object]  # the release and the list of known findings
    out: Path

    def search(self, runs: int, jobs: int) -> Report:
        return self._run("search", "fuzz", self.target, "--runs", runs, "--jobs", jobs)

    def replay(self, name: str, cases: list[Json]) -> Report | None:
        """All in one command, since a framework takes seconds to start."""
        if not cases:
            return None
        with tempfile.TemporaryDirectory() as corpus:
            for number, case in enumerate(cases):
                Path(corpus, f"{number:04}.json").write_text(json.dumps(case))
            return self._run(name, "corpus", "run", self.target, "--corpus", corpus)

    def _run(self, name: str, *words: object) -> Report:
        folder = self.out / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "report.json").unlink(missing_ok=True)
        command = [str(word) for word in (KERF, *words, *self.options, "--out", folder)]
        with (folder / "output.txt").open("w") as output:
            done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
        complaint = done.stderr.strip().rpartition("\n")[2]
        if not (folder / "report.json").exists():
            raise CouldNotRun(complaint)
        report = Report.read(folder)
        # A run that is not proven also gives 2. The pages state its problems.
        if done.returncode not in (0, 1) and report.json["verdict"]["status"] != "unproven":
            raise CouldNotRun(complaint)
        return report
