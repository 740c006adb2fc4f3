import pytest

from support.paths import BUILD
from support.tools import call

pytest.register_assert_rewrite("sample_project")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """kerf, installed outside the checkout and then moved."""
    folder = tmp_path_factory.mktemp("installed")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")
