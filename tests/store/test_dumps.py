"""`kerf repro --input` reads what NumPy and safetensors write, and shrinks what fails."""

import io
import json
import struct
import sys
import zipfile

import numpy as np
import pytest

from support.exporting import replay_words

X = np.arange(-5, 19).reshape(2, 3, 4)
SHOWS = """import numpy as np
def neg(x):
    np.save("seen.npy", x)
    return -x
"""


def safetensors(**tensors):
    """Each is a dtype's name and an array."""
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for key, (dtype, array) in tensors.items():
        ends = [len(data), len(data) + array.nbytes]
        header[key] = {"dtype": dtype, "shape": array.shape, "data_offsets": ends}
        data += array.tobytes()
    return with_length(json.dumps(header).encode() + b"  ") + data


def with_length(header):
    return struct.pack("<Q", len(header)) + header


def npy(header, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data


def declaring(shape, descr="<f4"):
    return npy(f"{{'descr': {descr!r}, 'fortran_order': False, 'shape': {shape}}}", b"\0" * 4)


def zipped(contents, method=zipfile.ZIP_DEFLATED, name="x.npy"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(name, contents)
    return file.getvalue()


def judge(kerf, source, *options, op="neg", target="reference"):
    return kerf("repro", "--op", op, "--input", f"x={source}", "--target", target, *options)


@pytest.fixture
def seen(kerf):
    """What a kernel is given for a dump, flat."""

    def run(source, *options):
        target = f"py:{kerf.write('shows.py', SHOWS)}:neg"
        done = judge(kerf, source, "--python", sys.executable, *options, target=target)
        assert done.status == 0, done.output
        return np.load(kerf.folder / "seen.npy")

    return run


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        *((code, code) for code in ("f2", "f4", "f8", "i1", "u1", "i4", "i8")),
        *((f">{code}", code) for code in ("f2", "f8", "i4")),
        *((code, "i4") for code in (">i2", "u2")),
        *((code, "i8") for code in (">u4", "u8")),
    ],
)
def test_npy_gives_its_values_in_either_order(kerf, seen, stored, given):
    x = (abs(X) if "u" in stored else X).astype(stored)
    for array in (x, np.asfortranarray(x)):
        np.save(kerf.folder / "x.npy", array)
        found = seen("x.npy")
        assert (found.dtype, found.tolist()) == (given, x.ravel().tolist())


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions_of_npy_are_read(kerf, seen, version):
    with open(kerf.folder / "x.npy", "wb") as file:
        np.lib.format.write_array(file, X.astype("f4"), version)
    assert seen("x.npy").tolist() == X.ravel().tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_key_picks_from_an_npz(kerf, seen, save):
    save(kerf.folder / "a:b.npz", **{"x": X + 0.5, "layer/1:0": X * 2.0})
    assert seen("a:b.npz:layer/1:0").sum() == 2 * X.sum()
    assert seen("a:b.npz").sum() == X.sum() + 12
    assert "one of its 2: x, layer/1:0" in judge(kerf, "a:b.npz:y").complaint()


def test_narrow_floats_are_read_from_their_bits(kerf, seen):
    bf16 = np.array([0x3F80, 0xC020], "u2")
    e4m3, e5m2 = np.array([0x38, 0xC2], "u1"), np.array([0x3C, 0xC1], "u1")
    (kerf.folder / "m.safetensors").write_bytes(
        safetensors(a=("BF16", bf16), b=("F8_E4M3", e4m3), c=("F8_E5M2", e5m2))
    )
    np.save(kerf.folder / "bf16.npy", bf16.view("V2"))
    for source in ("m.safetensors:a", "m.safetensors:b", "m.safetensors:c", "bf16.npy"):
        assert seen(source, "--dtype", "f32").tolist() == [1, -2.5]
    assert "pass: neg bf16" in judge(kerf, "bf16.npy").stdout
    np.save(kerf.folder / "f8.npy", e4m3.view("V1"))
    assert "give --dtype f8e4m3" in judge(kerf, "f8.npy").complaint()
    assert "cast f8e4m3" in judge(kerf, "f8.npy", "--dtype", "f8e4m3", op="cast").stdout


def test_dump_may_come_through_a_pipe(kerf):
    np.save(kerf.folder / "x.npy", X.astype("f4"))
    run = kerf.shell("cat x.npy | kerf repro --op neg --input x=/dev/stdin --target reference")
    assert "of 24 elements" in run.stdout


def test_fault_in_one_row_of_millions_of_elements_is_shrunk(kerf):
    x = np.random.default_rng(1).normal(size=(3, 1500, 1000)).astype("f4")
    x[2, 1400, :8] = -np.inf
    np.save(kerf.folder / "x.npy", x)
    run = judge(kerf, "x.npy", op="softmax", target="faulty:softmax_online_masked_block")
    (error,) = run.errors
    assert (run.status, error["input_elements"]) == (1, 9)
    assert "error in the dump's part [2]: y[1400," in run.stdout
    assert kerf(*replay_words(run)).status == 1
    assert kerf(*replay_words(run), "--target", "reference").status == 0


def test_axis_and_other_attributes_apply(kerf):
    x = np.zeros((9, 2), "f4")
    x[:8, 0] = -np.inf
    np.save(kerf.folder / "x.npy", x)
    faulty = {"op": "softmax", "target": "faulty:softmax_online_masked_block"}
    assert judge(kerf, "x.npy", **faulty).status == 0
    assert judge(kerf, "x.npy", "--attr", "axis=0", **faulty).status == 1

    np.save(kerf.folder / "x.npy", np.array([-1], "f4"))
    faulty = {"op": "celu", "target": "faulty:celu_unscaled_exponent"}
    assert judge(kerf, "x.npy", **faulty).status == 0
    run = judge(kerf, "x.npy", "--attr", "alpha=2", **faulty)
    assert kerf(*replay_words(run)).status == 1


def test_c_function_of_one_row_gets_each_row_in_its_own_dtype(kerf, library):
    np.save(kerf.folder / "x.npy", X / 3)
    target = library("../symbols/correct.c") + ":softmax_row"
    run = judge(
        kerf, "x.npy", "--args", "x,y,cols:i32", "--out", "out", op="softmax", target=target
    )
    assert run.status == 0, run.output
    assert "converted from f64 to f32, which rounds 16 elements" in run.stdout
    assert (run.report["summary"]["cases"], run.report["summary"]["elements"]) == (6, 24)


def test_pass_under_a_blind_bound_is_no_clean_run(kerf):
    np.save(kerf.folder / "x.npy", np.tile(np.array([1e8, 0.1, -1e8], "f4"), 100))
    assert "proves nothing" in judge(kerf, "x.npy", op="sum").complaint()


def test_several_inputs_come_from_one_file(kerf):
    file = safetensors(x=("F32", X[0].astype("f4")), indices=("I32", np.array([2, 0], "i4")))
    (kerf.folder / "m").write_bytes(file)
    assert "add --input indices=FILE" in judge(kerf, "m", op="gather").complaint()
    assert "of 8 elements" in judge(kerf, "m", "--input", "indices=m", op="gather").stdout


def with_declared_size(archive, size):
    at = archive.index(b"PK\x01\x02") + 24
    return archive[:at] + struct.pack("<I", size) + archive[at + 4 :]


GIGABYTES = declaring((1 << 29,))
ENTRY = '{{"x": {{"dtype": "F32", "shape": [{}], "data_offsets": [0, {}]}}}}'


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (b"", "no .npy, .npz or safetensors"),
        (declaring((1 << 40, 1 << 40)), "limit of 1073741824 elements"),
        (declaring((0, 1 << 62)), "limit of 1073741824 elements"),
        (declaring((1,) * 9), "limit is 8"),
        (GIGABYTES, "needs 2147483648 bytes, and it holds 4"),
        (GIGABYTES[:20], "cut short"),
        (zipped(GIGABYTES), "needs 2147483648 bytes"),
        (with_declared_size(zipped(GIGABYTES), len(GIGABYTES) - 4 + 2**31), "more bytes than it"),
        (zipped(declaring((1,)))[:-9], "no readable .npz"),
        (zipped(declaring((1,)), zipfile.ZIP_STORED).replace(b"}\0", b"}\1"), "CRC"),
        (zipped(b"", name="archive/data.pkl"), "torch.save"),
        (declaring((1,), "|O"), "dtype is 'O'"),
        (declaring((1,), [("a", "<f4")]), "records"),
        (declaring((-1,)), "no proper 'shape'"),
        (with_length(ENTRY.format(1 << 29, 1 << 31).encode()), "cut short"),
        (with_length(ENTRY.format(1 << 29, 0).encode()), "needs 2147483648 bytes"),
        (with_length(ENTRY.format(-1, 0).encode()), "impossible shape"),
        (with_length(b'{"x":' + b"[" * 100000), "nested too deeply"),
        (declaring((1,), "<i4"), "holds integers, where f32 belongs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_file_is_refused_without_memory_for_what_it_declares(kerf, contents, words):
    (kerf.folder / "dump").write_bytes(contents)
    line = "repro --op neg --dtype f32 --input x=dump --target reference"
    assert words in kerf.within_memory(1000, line).complaint()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "a CASE is required"),
        ("case.json --op neg", "are for --input"),
        ("case.json --input x=x.npy", "not both"),
        ("--input x=x.npy --target libm", "one --op"),
        ("--input x=x.npy --op exp", "--target"),
        ("--input x.npy --op exp --target libm", "like x=dump.npy"),
        ("--input z=x.npy --op exp --target libm", "unknown input 'z'"),
        ("--input x=absent.npy --op exp --target libm", "cannot read absent.npy"),
        ("--input x=x.npy:key --op exp --target libm", "leave out :KEY"),
        ("--input x=x.npy --op exp --target libm --export r.c", "replay line"),
        ("--input x=x.npy --op exp --target libm --attr eps=1", "unknown attribute"),
        ("--input x=x.npy --op softmax --target reference --attr axis=2", "axis"),
        ("--input a=x.npy --input b=x.npy --op matmul --target reference", "does not fit"),
    ],
)
def test_mistake_gets_one_line_with_the_remedy(kerf, line, words):
    np.save(kerf.folder / "x.npy", np.ones((2, 3), "f4"))
    assert words in kerf("repro", *line.split()).complaint()


@pytest.mark.parametrize(
    ("array", "words"), [(np.zeros((0, 4)), "no element"), (np.full(4, 1e300), "cannot hold")]
)
def test_dump_that_would_leave_nothing_to_judge_is_refused(kerf, array, words):
    np.save(kerf.folder / "x.npy", array)
    dump = ["--op", "softmax", "--input", "x=x.npy", "--dtype", "f32"]
    assert words in kerf("repro", *dump, "--target", "reference").complaint()
