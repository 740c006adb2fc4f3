"""Builds the reference kernels with all their mutants, and runs kerf on one at a time."""

import json
import os
import shutil
import signal
import struct
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mutation import Mutant, Mutator
from running import BUILD, KERF, ROOT, fuzz, selecting

KERNELS = ROOT / "reference/kernels"
# These compute no op.
PLUMBING = {"any_form.cpp", "offers.cpp", "plugin.cpp", "tensors.cpp"}
PAGE, MOST_MUTANTS = 4096, 1 << 16


def kernel_files() -> list[str]:
    return sorted({path.name for path in KERNELS.glob("*.cpp")} - PLUMBING)


def clang(*words: str | Path, code: str | None = None) -> str:
    compiler = os.environ.get("KERF_TEST_CLANG") or shutil.which("clang-19") or "clang"
    command = [compiler, "--driver-mode=g++", "-fPIC", "-O1", *words]
    return subprocess.run(command, input=code, stdout=subprocess.PIPE, text=True, check=True).stdout


class Mutants:
    def __init__(self, folder: Path, files: list[str], pool: ThreadPoolExecutor) -> None:
        inputs = (BUILD / "benchmarks/mutant_inputs.txt").read_text().splitlines()
        objects, includes = (line.split(";") for line in inputs)
        flags = ["-std=c++20", "-DNDEBUG", "-ffp-contract=off", "-gline-tables-only"]
        flags += ["-fvisibility=hidden", *(f"-I{path}" for path in includes)]
        unchanged = {path.name for path in KERNELS.glob("*.cpp")} - {*files, "plugin.cpp"}
        together = "".join(f'#include "kernels/{file}"\n' for file in sorted(unchanged))
        rest = folder / "unchanged.o"
        compiling_rest = pool.submit(
            clang, *flags, "-g0", "-c", "-x", "c++", "-", "-o", rest, code=together
        )
        flags += ["-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"]
        mutator = Mutator()
        codes = pool.map(lambda file: clang(*flags, KERNELS / file), files)
        rewritten = [mutator.rewrite(code, file) for code, file in zip(codes, files, strict=True)]
        own = [folder / f"{file}.o" for file in files]
        list(pool.map(lambda o, c: clang("-c", "-x", "ir", "-", "-o", o, code=c), own, rewritten))
        compiling_rest.result()
        self.plugin = folder / "mutants.so"
        clang("-shared", *own, rest, *objects, "-o", self.plugin)
        self.all: list[Mutant] = list(mutator.mutants)

    def _logged(self, env: dict[str, str], *options: object) -> bytes:
        with tempfile.NamedTemporaryFile() as log:
            log.truncate(PAGE + MOST_MUTANTS)
            fuzz(self.plugin, *options, env={**env, "KERF_MUTANT_LOG": log.name})
            return log.read()

    def reached_by(self, op: str, runs: int) -> list[int]:
        reached = self._logged({}, "--op", op, "--runs", runs)[PAGE:]
        return [number for number in range(len(self.all)) if reached[number]]

    def furthest_change(self, number: int, ops: list[str], runs: int, seed: int) -> tuple[int, int]:
        """Of a result and of a gradient, in steps of the dtype. No oracle has a part in this."""
        env = {"KERF_MUTANT": str(number), "KERF_MUTANT_COMPARE": "1"}
        log = self._logged(env, *selecting(ops), "--runs", runs, "--seed", seed, "--timeout", "1s")
        forward, backward = struct.unpack_from("QQ", log)
        return forward, backward

    def worst_finding(self, number: int, ops: list[str], runs: int, seed: int) -> str | None:
        """ "error" or "warning", if a search confirms one. It is stopped at the first error."""
        with tempfile.TemporaryDirectory() as out:
            options = [*selecting(ops), "--runs", runs, "--seed", seed, "--timeout", "1s"]
            with subprocess.Popen(
                [str(word) for word in (KERF, "fuzz", self.plugin, *options, "--out", out)],
                env=os.environ | {"KERF_MUTANT": str(number)},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ) as search:
                caught = any("found a fault" in line for line in search.stdout or ())
                search.send_signal(signal.SIGINT)
                search.communicate()
                if caught:
                    return "error"
            return (
                "warning" if json.loads(Path(out, "report.json").read_text())["findings"] else None
            )
