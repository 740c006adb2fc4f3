"""The example for ClusterFuzzLite, built as its image does: with libc++ linked statically."""

import shlex
import shutil
import zipfile

import pytest

from support.compiling import compiler_path
from support.paths import KERF, ROOT
from support.tools import call, program

EXAMPLES = ROOT / "docs/examples"
FLAGS = (
    "-O1 -fno-omit-frame-pointer -gline-tables-only -fsanitize=address -fsanitize=fuzzer-no-link"
)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The image's variables. Its clang++ finds libc++ by itself, and this one is told where."""
    folder, clang = tmp_path_factory.mktemp("image"), compiler_path("clang")
    for name in ("zip", "apt-get"):
        program(name)
    version = call(clang, "-dumpversion").partition(".")[0]
    call("bash", "-c", f"source scripts/lib/packages.sh; provide_libcxx {version}", cwd=ROOT)
    libcxx = ROOT / f"build/tools/libcxx-{version}/usr/lib/llvm-{version}"
    (folder / "static").mkdir()
    shutil.copy(libcxx / "lib/libc++.a", folder / "static")
    words = [clang, "--driver-mode=g++", "-Qunused-arguments", f"-L{folder}/static"]
    words += ["-stdlib++-isystem", f"{libcxx}/include/c++/v1"]
    # Debian's libFuzzer was compiled for libstdc++.
    (folder / "clang++").write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@" -l:libstdc++.so.6\n')
    (folder / "clang++").chmod(0o755)
    return {
        "CC": clang,
        "CXX": folder / "clang++",
        "CFLAGS": FLAGS,
        "CXXFLAGS": f"{FLAGS} -stdlib=libc++",
        "LIB_FUZZING_ENGINE": "-fsanitize=fuzzer",
        "WORK": folder,
        # Or build.sh would configure the folder that the other tests use.
        "KERF_BUILD_DIR": folder / "kerf-build",
        # Unoptimised, kerf compiles in a third of the time.
        "CMAKE_BUILD_TYPE": "None",
    }


def seeds_of(fuzzer):
    with zipfile.ZipFile(f"{fuzzer}_seed_corpus.zip") as seeds:
        seeds.extractall(fuzzer.parent / "seeds")
    return fuzzer.parent / "seeds"


def test_example_builds_a_fuzzer_that_tells_right_from_wrong(image, tmp_path):
    def build(source):
        (tmp_path / "softmax.c").write_text(source)
        script = EXAMPLES / "clusterfuzzlite/build.sh"
        call("bash", "-eu", script, cwd=tmp_path, env=image | {"OUT": tmp_path / "out"})
        return tmp_path / "out/fuzz_softmax-libmine-my_softmax"

    (tmp_path / "third_party").mkdir()
    (tmp_path / "third_party/kerf").symlink_to(ROOT)
    correct = (EXAMPLES / "softmax.c").read_text()
    fuzzer = build(correct)
    assert "std::__1::basic_string" in call("nm", "--demangle", "--defined-only", fuzzer)
    output = call(fuzzer, "-seed=1", "-runs=5000", seeds_of(fuzzer), cwd=tmp_path)
    assert "Done 5000 runs" in output

    fuzzer = build(correct.replace("expf(", "exp2f("))
    assert "error[value]" in call(fuzzer, "-runs=0", seeds_of(fuzzer), cwd=tmp_path, status=None)
    (crash,) = tmp_path.glob("crash-*")
    call(
        KERF, "repro", crash, "--target", "./out/lib/libmine.so:my_softmax", cwd=tmp_path, status=1
    )


def test_reference_kernels_are_built_too(image, tmp_path):
    call(ROOT / "fuzzers/build.sh", "--op", "softmax", env=image | {"OUT": tmp_path})
    fuzzer = tmp_path / "fuzz_softmax"
    output = call(fuzzer, "-seed=1", "-runs=5000", seeds_of(fuzzer), cwd=tmp_path)
    assert "Done 5000 runs" in output
