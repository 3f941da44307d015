from pathlib import Path

import pytest

from gpulag_backends import BackendError, NumpyBackend, open_backend
from support.strict_backend import StrictBackend

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_addoption(parser):
    parser.addoption(
        "--dry-run", action="store_true", help="run the gpu tests on real CuPy with no GPU"
    )


def pytest_configure(config):
    if config.getoption("--dry-run"):
        config.pluginmanager.import_plugin("dry_run.pytest_plugin")


def pytest_runtest_setup(item):
    if item.get_closest_marker("dry_run") and not item.config.getoption("--dry-run"):
        pytest.skip("needs the dry-run extra, and --dry-run")


def open_gpu():
    try:
        return open_backend("cupy")
    except BackendError as error:
        pytest.skip(str(error))


@pytest.fixture(params=["numpy", "strict", pytest.param("cupy", marks=pytest.mark.gpu)])
def backend(request):
    """Each back end in turn. array-api-strict's second device stands in for a GPU."""
    if request.param == "cupy":
        return open_gpu()
    return StrictBackend.open() if request.param == "strict" else NumpyBackend.open()


@pytest.fixture
def gpu():
    return open_gpu()


@pytest.fixture
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return SHARED_DATA


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a new file, and return its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file
