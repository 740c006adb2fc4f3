"""A large call is judged in little more memory than its tensors take."""

import os

import pytest

from support.paths import SANITIZED


@pytest.mark.skipif(SANITIZED, reason="ASan keeps freed memory")
def test_sixteen_million_elements_are_judged_within_a_gigabyte(kerf):
    options = ["--op", "relu", "--dtype", "f32", "--require", "n == 16000000", "--runs", 1]
    with kerf.start("fuzz", "reference", *options, "--timeout", "5m") as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, output
    assert "judged 100% of 32,000,000 elements" in output
    assert 128_000 < usage.ru_maxrss < 1_000_000
