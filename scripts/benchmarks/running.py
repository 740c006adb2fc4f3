"""Where the benchmarks find kerf, and how they run it."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KERF_BUILD_DIR", ROOT / "build")).resolve()
KERF = BUILD / "kerf"

Json = dict[str, Any]


def catalogue() -> list[Json]:
    ops: list[Json] = json.loads(subprocess.check_output([KERF, "ops", "--json"]))
    return ops


def fuzz(target: str | Path, *options: object, env: dict[str, str] | None = None) -> Json:
    """The report of one search."""
    with tempfile.TemporaryDirectory() as out:
        command = [str(word) for word in (KERF, "fuzz", target, *options, "--out", out)]
        done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True)
        path = Path(out, "report.json")
        if not path.exists():
            raise SystemExit(done.stderr)
        report: Json = json.loads(path.read_text())
        return report


def errors(report: Json) -> list[Json]:
    return [finding for finding in report["findings"] if finding["severity"] == "error"]


def selecting(ops: list[str]) -> list[str]:
    return [word for op in ops for word in ("--op", op)]
