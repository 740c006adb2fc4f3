"""An installed kerf needs nothing of the checkout, wherever it is moved."""

import json
import os
import sys
import tarfile
from pathlib import Path

import pytest
from sample_project import SampleProject, live_through_a_bug

from frameworks.releases import release
from support.compiling import compiler_path
from support.paths import BUILD, KERF, ROOT
from support.tools import call, program


def test_life_of_a_bug_with_find_package(prefix, tmp_path):
    project = SampleProject(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert str(prefix) in (project.binary / "CTestTestfile.cmake").read_text()
    live_through_a_bug(project, prefix / "bin/kerf")


def test_nothing_leads_back_to_the_checkout(prefix):
    for path in prefix.rglob("*"):
        assert path.resolve().is_relative_to(prefix)
        if path.suffix == ".so" or path.name == "kerf" and path.parent.name == "bin":
            assert str(ROOT) not in call("readelf", "--dynamic", path)
        elif path.suffix == ".cmake":
            assert str(ROOT) not in path.read_text()
    assert not list(prefix.rglob("honest*"))


def test_it_has_the_targets_of_the_build(prefix, tmp_path):
    def available(kerf):
        listing = call(kerf, "targets", "--json", "--python", sys.executable, cwd=tmp_path)
        return {target["name"] for target in json.loads(listing) if target["available"]}

    assert available(prefix / "bin/kerf") == available(KERF) >= {"faulty", "eigen", "numpy"}


def test_node_adapter_is_installed(prefix, tmp_path):
    search = ["tfjs", *release("tfjs-4.22.0"), "--op", "abs", "--dtype", "f32", "--runs", 100]
    call(prefix / "bin/kerf", "fuzz", *search, cwd=tmp_path)


def test_python_package_finds_its_own_kerf(prefix, tmp_path):
    (tmp_path / "test_exp.py").write_text(
        "import kerf\n"
        "def wrong(x): return x\n"
        "def test_it(): kerf.check(wrong, op='exp', runs=100)\n"
    )
    env = {"PYTHONPATH": prefix / "libexec/kerf/adapters/python", "KERF": ""}
    output = call(sys.executable, "-m", "pytest", cwd=tmp_path, env=env, status=1)
    assert "error[value] exp f32" in output


def test_schemas_are_installed(prefix):
    installed = {path.name for path in (prefix / "share/kerf/schemas").iterdir()}
    assert installed == {path.name for path in ROOT.glob("reports/*.schema.json")}


def test_header_takes_the_projects_dlpack_or_else_its_own(prefix, tmp_path):
    (tmp_path / "use.c").write_text("#include <kerf/plugin.h>\nDLTensor tensor;\n")
    gcc = compiler_path("gcc")
    # The system's headers, but for DLPack's.
    (tmp_path / "system").mkdir()
    for entry in Path("/usr/include").iterdir():
        if entry.name not in ("dlpack", "kerf"):
            (tmp_path / "system" / entry.name).symlink_to(entry)
    folders = [prefix / "include", "system", call(gcc, "-print-file-name=include").strip()]
    folders.append("system/" + call(gcc, "-print-multiarch").strip())
    command = [gcc, "-std=c99", "-H", "-fsyntax-only", "-nostdinc", "use.c"]
    command += [f"-I{folder}" for folder in folders]
    assert "bundled/dlpack.h" in call(*command, cwd=tmp_path)

    (tmp_path / "system/dlpack").symlink_to(prefix / "include/kerf/bundled")
    assert "system/dlpack/dlpack.h" in call(*command, cwd=tmp_path)


def configure(prefix, folder, lines, status=0):
    (folder / "f.c").write_text("int f;\n")
    start = "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nfind_package(kerf REQUIRED)\n"
    (folder / "CMakeLists.txt").write_text(f"{start}enable_testing()\n{lines}\n")
    return call("cmake", "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=folder, status=status)


def test_ctest_runs_a_kerf_toml_and_a_named_target(prefix, tmp_path):
    (tmp_path / "kerf.toml").write_text('runs = 300\n[[target]]\ntarget = "reference"\nop = "exp"')
    named = "kerf_add_test(named TARGET faulty:sum_dropped_tail OPTIONS --runs 500)"
    configure(prefix, tmp_path, f"kerf_add_test(listed)\n{named}")
    call("ctest", "-R", "listed", "--no-tests=error", cwd=tmp_path / "b")
    assert "error[value] sum" in call("ctest", "-V", "-L", "kerf", cwd=tmp_path / "b", status=None)
    assert sorted(os.listdir(tmp_path / "b/kerf-out")) == ["listed", "named"]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("add_library(a STATIC f.c)\nkerf_add_test(t LIBRARY a)", "SHARED or MODULE"),
        ("kerf_add_test(t TARGET libm --op exp)", "after OPTIONS"),
        ("kerf_add_test(t SYMBOL f)", "needs the LIBRARY"),
        ("kerf_add_plugin(a f.c)", "SOURCES file..."),
        ("find_package(kerf 9 REQUIRED)", 'requested version "9"'),
    ],
)
def test_misuse_of_the_package_is_named(prefix, tmp_path, lines, words):
    assert words in " ".join(configure(prefix, tmp_path, lines, status=1).split())


def package(generator, folder):
    call("cpack", "-G", generator, "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    (made,) = folder.glob("kerf*")
    return made


def finds_a_fault(tree):
    output = call(
        tree / "bin/kerf", "fuzz", "faulty:sum_dropped_tail", "--runs", 500, cwd=tree, status=1
    )
    return "error[value] sum" in output


def test_tarball_runs_where_it_is_unpacked(tmp_path):
    with tarfile.open(package("TGZ", tmp_path)) as archive:
        archive.extractall(tmp_path / "unpacked")
    (tree,) = (tmp_path / "unpacked").iterdir()
    assert finds_a_fault(tree)


def test_debian_package_runs_and_names_its_libraries(tmp_path):
    program("dpkg-shlibdeps")
    deb = package("DEB", tmp_path)
    assert "libmpfr" in call("dpkg-deb", "--field", deb, "Depends")
    call("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert finds_a_fault(tmp_path / "root/usr")
