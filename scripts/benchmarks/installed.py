"""Points kerf at a release that scripts/releases has installed."""

import os
import subprocess
from pathlib import Path

from running import BUILD

USUAL_RELEASES = Path("~/.cache/kerf/releases")
RELEASES = Path(os.environ.get("KERF_RELEASES") or USUAL_RELEASES.expanduser())
NATIVE = ("eigen", "libm", "openblas", "sleef", "onednn", "xnnpack", "ggml")


class CouldNotRun(Exception):
    pass


def build_eigen_plugin(folder: Path, plugin: Path) -> None:
    """Eigen is all headers, so another release of it is another build of its plugin."""
    sources = BUILD / "adapters/eigen"
    if plugin.exists() and plugin.stat().st_mtime > (BUILD / "plugins/eigen.so").stat().st_mtime:
        return
    plugin.parent.mkdir(exist_ok=True)
    flags = ["-std=c++20", "-O1", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"]
    paths = ["-I", folder / "include/eigen3", "-I", sources, *sources.glob("*.cpp"), "-o", plugin]
    if subprocess.run([os.environ.get("CXX", "c++"), *flags, *map(str, paths)]).returncode != 0:
        raise CouldNotRun(f"the plugin does not build with {folder.name}")


def option_for(target: str, folder: Path, build: Path) -> tuple[str, Path]:
    if target == "tfjs":
        return "--node-dir", folder
    if target == "eigen":
        return "--library", build / f"benchmarks/lib{folder.name}.so"
    if target in NATIVE:
        return "--library", folder
    return "--python", folder / "bin/python"


def release_options(target: str, release: str) -> list[object]:
    if release == "system":
        return []
    folder = RELEASES / release
    if not (folder / ".kerf-installed").exists():
        raise CouldNotRun(f"run scripts/releases {release}")
    flag, path = option_for(target, folder, BUILD)
    if target == "eigen":
        build_eigen_plugin(folder, path)
    return [flag, path]
