"""A machine made of stub programs and empty files, on which the real set-up scripts run."""

import shutil
import subprocess
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"

# The only real programs on its PATH.
UTILITIES = "bash cat cp dirname env flock grep mkdir nproc readlink rm sed sleep touch true"

RUNTIME = "usr/lib/llvm-{0}/lib/clang/{0}/lib/linux/libclang_rt.fuzzer_no_main-x86_64.a"

CMAKE = """
case $1 in
  --version) echo "cmake version ${CMAKE_STUB_VERSION:-3.25.1}" ;;
  --build)
    mkdir "$2/busy" || exit 1
    sleep "${BUILD_SECONDS:-0}"
    rm -r "$2/busy"
    cat >/dev/null
    [[ -z $BUILD_FAILS ]] || { echo "error: no such luck"; exit 1; }
    cp "$KERF_SYSROOT/kerf" "$2/kerf"
    echo "ninja: no work to do." ;;
  -S)
    echo "-- Configuring"
    for word; do
      [[ $word =~ ^-D([^=]+)=(.*) ]] && echo "${BASH_REMATCH[1]}:STRING=${BASH_REMATCH[2]}"
    done >>"$4/CMakeCache.txt"
    [[ -z $CONFIGURE_FAILS ]] && touch "$4/build.ninja" ;;
esac
"""

APT_GET = """
[[ -z $APT_FAILS ]] || exit 100
[[ " $* " != *" update "* ]] || touch "$KERF_SYSROOT/updated"
for word; do
  if [[ -d $KERF_SYSROOT/archive/$word ]]; then
    cp -r "$KERF_SYSROOT/archive/$word/." "$KERF_SYSROOT"
  fi
done
"""

APT_CACHE = """
[[ -f $KERF_SYSROOT/updated ]] || exit 0
for package in "$KERF_SYSROOT/archive/$2"*; do echo "${package##*/}"; done
"""


def clang(version):
    resources = f"$KERF_SYSROOT/usr/lib/llvm-{version}/lib/clang/{version}"
    return {
        f"usr/bin/clang++-{version}": f'echo "{resources}"',
        f"usr/bin/clang-{version}": "",
    }


def runtime(version):
    return {RUNTIME.format(version): ""}


# Each package's files, with the body of the stub for those that are programs.
COMMON = {
    "cmake": {"usr/bin/cmake": CMAKE, "usr/bin/ctest": 'exit "${CTEST_STATUS:-0}"'},
    "ninja-build": {"usr/bin/ninja": ""},
    "binutils": {"usr/bin/ld": ""},
    "libcli11-dev": {"usr/include/CLI/CLI.hpp": ""},
    "nlohmann-json3-dev": {"usr/include/nlohmann/json.hpp": ""},
    "libfmt-dev": {"usr/include/fmt/format.h": ""},
    "libeigen3-dev": {"usr/include/eigen3/Eigen/Core": ""},
    "libmpfr-dev": {"usr/include/mpfr.h": ""},
    "libxsimd-dev": {"usr/include/xsimd/xsimd.hpp": ""},
    "libffi-dev": {"usr/include/ffi.h": ""},
    "libzip-dev": {"usr/include/zip.h": ""},
    "libdlpack-dev": {"usr/include/dlpack/dlpack.h": ""},
    "libtomlplusplus-dev": {"usr/include/toml++/toml.h": ""},
}
FOR_BUILD = COMMON | {"clang-19": clang(19), "libclang-rt-19-dev": runtime(19)}
FOR_TESTS = {
    "make": {"usr/bin/make": ""},
    "gcc": {"usr/bin/gcc": ""},
    "g++": {"usr/bin/g++": "exit 1"},
    "libgtest-dev": {"usr/include/gtest/gtest.h": ""},
    "libgmock-dev": {"usr/include/gmock/gmock.h": ""},
    "python3-pytest": {"usr/bin/python3": ""},
    "python3-jsonschema": {"usr/bin/python3": ""},
    "python3-numpy": {"usr/bin/python3": ""},
    "python3-scipy": {"usr/bin/python3": ""},
    "python3-mpmath": {"usr/bin/python3": ""},
}


class Machine:
    """Starts as a bare Debian whose user is root. Every stub logs its calls."""

    def __init__(self, folder, packages):
        self.root = folder / "system"
        self.checkout = folder / "a checkout"
        self.log = folder / "log"
        self.log.touch()
        shutil.copytree(SCRIPTS, self.checkout / "scripts")
        self.write(
            {
                "etc/debian_version": "",
                "usr/bin/id": "echo 0",
                "usr/bin/apt-get": APT_GET,
                "usr/bin/apt-cache": APT_CACHE,
                "kerf": 'printf "%s\\n" "$PWD" "$@"; cat; exit "${KERF_STATUS:-0}"',
            }
        )
        for name in UTILITIES.split():
            (self.root / "usr/bin" / name).symlink_to(shutil.which(name))
        self.packages = packages
        for name, files in packages.items():
            self.write(files, under=f"archive/{name}")

    def write(self, files, under=""):
        for name, body in files.items():
            path = self.root / under / name
            path.parent.mkdir(parents=True, exist_ok=True)
            log_call = f'echo "{path.name} $*" >>"{self.log}"'
            path.write_text(f"#!{shutil.which('bash')}\n{log_call}\n{body}\n")
            path.chmod(0o755)

    def install(self, names, but=()):
        for name in set(names) - set(but):
            self.write(self.packages[name])

    def become_user(self, sudo):
        self.write({"usr/bin/id": "echo 1000"})
        if sudo:
            self.write({"usr/bin/sudo": 'exec env "$@"'})

    def leave_debian(self):
        (self.root / "etc/debian_version").unlink()

    def calls(self, prefix):
        return [line for line in self.log.read_text().splitlines() if line.startswith(prefix)]

    def installed(self):
        words = " ".join(self.calls("apt-get")).split()
        return set(words) & set(self.packages)

    def run(self, script="kerf", *arguments, stdin="", **environment):
        return subprocess.run(
            [self.checkout / "scripts" / script, *arguments],
            env={"PATH": self.root / "usr/bin", "KERF_SYSROOT": self.root, **environment},
            cwd=self.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=60,
        )
