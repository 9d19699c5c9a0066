import pytest

from heliaster import flares
from heliaster.flares.data.simulation import simulate, summaries_of
from scripts.score_flare_years import read_archive


@pytest.fixture(scope="session")
def archive(data):
    """The real records, summaries and flares of 1996 to 2024."""
    return read_archive(data / "flares")


@pytest.fixture(scope="session")
def simulated():
    """Records and flares of sixty simulated regions, from 2031-01-01 to May."""
    return simulate(60)


@pytest.fixture(scope="session")
def summaries(simulated):
    return summaries_of(simulated[0])


@pytest.fixture(scope="session")
def model(simulated, summaries):
    return flares.train(*simulated, summaries=summaries, until="2031-04-01")
