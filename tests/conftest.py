import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from heliaster.cli import main

# Test processes run side by side, and spinning thread pools would starve each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.register_profile("fuzz", max_examples=2000, deadline=None, database=None)
settings.load_profile("quick")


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
