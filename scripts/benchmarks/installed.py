"""Points kerf at a release that scripts/releases has installed."""

import os
import subprocess
from pathlib import Path

from running import BUILD

RELEASES = Path(os.environ.get("KERF_RELEASES") or Path.home() / ".cache/kerf/releases")
NATIVE = ("eigen", "libm", "openblas", "sleef", "onednn", "xnnpack", "ggml")


class CouldNotRun(Exception):
    pass


def eigen_plugin(folder: Path) -> Path:
    """Eigen is all headers, so another release of it is another build of its plugin."""
    plugin, sources = BUILD / f"benchmarks/lib{folder.name}.so", BUILD / "adapters/eigen"
    if plugin.exists() and plugin.stat().st_mtime > (BUILD / "plugins/eigen.so").stat().st_mtime:
        return plugin
    plugin.parent.mkdir(exist_ok=True)
    flags = ["-std=c++20", "-O1", "-DNDEBUG", "-shared", "-fPIC", "-fvisibility=hidden"]
    paths = ["-I", folder / "include/eigen3", "-I", sources, *sources.glob("*.cpp"), "-o", plugin]
    if subprocess.run([os.environ.get("CXX", "c++"), *flags, *map(str, paths)]).returncode != 0:
        raise CouldNotRun(f"the plugin does not build with {folder.name}")
    return plugin


def release_options(target: str, release: str) -> list[object]:
    if release == "system":
        return []
    folder = RELEASES / release
    if not (folder / ".kerf-installed").exists():
        raise CouldNotRun(f"run scripts/releases {release}")
    if target == "tfjs":
        return ["--node-dir", folder]
    if target in NATIVE:
        return ["--library", eigen_plugin(folder) if target == "eigen" else folder]
    return ["--python", folder / "bin/python"]
