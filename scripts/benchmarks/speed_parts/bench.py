"""What the parts share: their options, the programs that they build, and runs of kerf."""

import argparse
import json
import os
import shutil
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from running import BUILD, KERF, Json
from speed_parts.processes import Usage, run

PROGRAMS = Path(__file__).with_name("programs")


class Search(NamedTuple):
    report: Json
    cpu: float
    wall: float

    def total(self, key: str) -> float:
        return float(sum(op.get(key, 0) for op in self.report["ops"]))

    def judged_elements(self) -> float:
        return float(sum(op["elements"] * op["judged_share"] for op in self.report["ops"]))


def clang() -> str:
    for name in (os.environ.get("KERF_TEST_CLANG"), "clang-19", "clang"):
        if name and (path := shutil.which(name)):
            return path
    raise SystemExit("the baselines are built with clang, which is not installed")


def fixed_shape(rows: int, cols: int) -> list[object]:
    return ["--require", f"rows == {rows} && cols == {cols}"]


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder

    def chosen_ops(self, ops: Collection[str]) -> list[str]:
        chosen = [op for op in ops if op in (self.options.op or ops)]
        if not chosen:
            raise SystemExit(f"this part has only the ops {', '.join(ops)}")
        return chosen

    def chosen_faults(self, listings: Sequence[Path]) -> list[Json]:
        chosen = [
            fault
            for listing in sorted(listings)
            for fault in json.loads(listing.read_text())
            if fault["kernel"] in (self.options.fault or [fault["kernel"]])
            and fault["op"] in (self.options.op or [fault["op"]])
        ]
        if not chosen:
            raise SystemExit(f"--op and --fault select no fault of {listings[0].parent}")
        return chosen

    def succeed(self, *command: object, env: dict[str, str] | None = None) -> Usage:
        usage = run(command, self.folder, env)
        if usage.status != 0:
            raise SystemExit(f"{command[0]} ended with status {usage.status}:\n{usage.stderr}")
        return usage

    def build(self, name: str, source: Path, *flags: object) -> Path:
        path = self.folder / name
        if not path.exists():
            self.succeed(clang(), "-O2", source, "-o", path, *flags, "-lm")
        return path

    def kernels(self) -> Path:
        flags = ["-shared", "-fPIC", "-fsanitize=fuzzer-no-link"]
        return self.build("kernels.so", PROGRAMS / "kernels.c", *flags)

    def baseline(self, module: str, task: Json) -> list[Json]:
        """The lines of JSON that a module of `baselines` prints."""
        if not self.options.python.exists():
            raise SystemExit(f"there is no {self.options.python}; run scripts/releases stack-2026")
        env = {
            "PYTHONPATH": f"{Path(__file__).parents[1]}{os.pathsep}{BUILD / 'adapters/python'}",
            "PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}",
            # Idle threads would spin on the baseline's account.
            **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
        }
        command = [self.options.python.absolute(), "-B", "-m", f"speed_parts.baselines.{module}"]
        printed = self.succeed(*command, json.dumps(task), env=env).stdout
        return [json.loads(line) for line in printed.splitlines()]

    def kerf(
        self,
        *arguments: object,
        watch: Callable[[int], None] | None = None,
        one_core: bool = False,
        program: Path = KERF,
    ) -> Search:
        out = self.folder / "out"
        shutil.rmtree(out, ignore_errors=True)
        usage = run(
            [program, *arguments, "--out", out], self.folder, watch=watch, one_core=one_core
        )
        if not (out / "report.json").exists():
            raise SystemExit(f"kerf ended with status {usage.status}:\n{usage.stderr}")
        return Search(json.loads((out / "report.json").read_text()), usage.cpu, usage.wall)

    def steady_search(self, *arguments: object, times: int = 1, one_core: bool = False) -> Search:
        """Lasts `times` --seconds. Its CPU time is less shrinking, and less a run of one case."""
        words = ["fuzz", *arguments, "--seed", self.options.seed]
        start = self.kerf(*words, "--runs", 1, one_core=one_core)
        budget = f"{times * self.options.seconds}s"
        search = self.kerf(*words, "--time", budget, one_core=one_core)
        if search.total("compared") == 0:
            raise SystemExit(f"kerf judged nothing in {words}")
        shrinking = search.total("shrink_seconds")
        cpu = search.cpu - start.cpu - shrinking
        # In a run too short to tell from its start-up, that counts against kerf.
        return Search(search.report, cpu if cpu > 0 else search.cpu, search.wall)
