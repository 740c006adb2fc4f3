"""A copy of docs/examples/project outside the checkout, and the life of a bug in it."""

import os
import re
import shutil

from support.exporting import run_c
from support.paths import ROOT
from support.schemas import read_valid
from support.tools import call

LOOP = "c < cols; ++c) total"
DROPPED_TAIL = (LOOP, "c < (cols > 8 ? cols - cols % 8 : cols); ++c) total")
HIDDEN_NAN = ("(float)total", "total == total ? (float)total : 0")
JOBS = len(os.sched_getaffinity(0))


class SampleProject:
    def __init__(self, folder, *options):
        shutil.copytree(ROOT / "docs/examples", folder / "examples")
        self.source, self.binary = folder / "examples/project", folder / "build"
        self.correct = (self.source / "row_sum.c").read_text()
        self.out = self.binary / "kerf-out/row_sum"
        call("cmake", "-S", self.source, "-B", self.binary, *options)
        self.build()

    def build(self, *faults):
        text = self.correct
        for right, wrong in faults:
            assert right in text
            text = text.replace(right, wrong)
        (self.source / "row_sum.c").write_text(text)
        call("cmake", "--build", self.binary, "--parallel", JOBS)

    def test(self, green):
        output = call("ctest", "--verbose", cwd=self.binary, status=0 if green else None)
        assert re.search(r"plugin \.+ +Passed", output), output
        return read_valid("report", self.out / "report.json")

    def run_export(self, status):
        """The export gets nothing of kerf's: only a compiler and the library."""
        done = run_c(self.binary / "repro.c")
        assert done.returncode == status, done.stdout


def live_through_a_bug(project, kerf):
    assert project.test(green=True)["summary"]["cases"] >= 5000

    project.build(DROPPED_TAIL)
    (finding,) = project.test(green=False)["findings"]
    assert (finding["check"], finding["input_elements"]) == ("value", 9)

    target = ["--target", "./libkernels.so:row_sum"]
    case = project.out / finding["case"]
    call(kerf, "repro", case, *target, "--export", "repro.c", cwd=project.binary, status=1)
    project.run_export(status=1)

    known = project.source / "kerf-known.json"
    call(kerf, "report", "accept", project.out, "--known", known, "--reason", "no scalar tail")
    report = project.test(green=True)
    assert [item["id"] for item in report["known"]] == [finding["id"]]
    assert (report["findings"], report["stale"]) == ([], [])

    project.build(DROPPED_TAIL, HIDDEN_NAN)
    report = project.test(green=False)
    assert {item["check"] for item in report["findings"]} == {"nonfinite"}
    assert [item["id"] for item in report["known"]] == [finding["id"]]

    project.build()
    report = project.test(green=True)
    assert [entry["reason"] for entry in report["stale"]] == ["no scalar tail"]
    project.run_export(status=0)
