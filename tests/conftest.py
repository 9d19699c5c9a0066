import compileall
import gc
import os
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from heliaster import cycle, flares, spectra
from heliaster.cli import main
from tests.browser import browser, visit  # noqa: F401
from tests.reuse import reused_steps  # noqa: F401

# Test processes run side by side, and spinning thread pools would starve each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.register_profile("fuzz", max_examples=2000, deadline=None, database=None)
settings.load_profile("quick")


def pytest_sessionstart(session):
    """Compile the package once. Where Python writes no bytecode, every process that a test starts would do it."""
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(Path(flares.__file__).parents[1], quiet=2)


def pytest_collection_finish():
    """Spare the garbage collector from searching the libraries and the collected tests again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def isolated(request, tmp_path_factory):
    """Keep tests from the real archives and from the user's cache and log, unless live tests were asked for."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as closed:
        if request.config.getoption("markexpr") != "live":
            for name in [
                name for name in os.environ if name.startswith("HELIASTER_") and name != "HELIASTER_DATA"
            ]:
                patch.delenv(name)
            closed.bind(("127.0.0.1", 0))  # bound but not listening, so that connections are refused
            patch.setenv("HELIASTER_ARCHIVES_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("HELIASTER_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HELIASTER_LOG", str(tmp_path_factory.mktemp("log")))
        yield


@pytest.fixture(autouse=True)
def forget_registered_methods(monkeypatch):
    """A method that a test or an example registers must not show up in the tests after it."""
    for method in (cycle.Forecaster, flares.Method, spectra.Method):
        monkeypatch.setattr(method.registry, "_registered", {})


@pytest.fixture(scope="session")
def data():
    """The folder of real observations."""
    if "HELIASTER_DATA" not in os.environ:
        pytest.skip("needs real observations: set HELIASTER_DATA")
    return Path(os.environ["HELIASTER_DATA"]).resolve()


@pytest.fixture
def heliaster(capsys):
    """Run the command line in this process, and return its exit code, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run
