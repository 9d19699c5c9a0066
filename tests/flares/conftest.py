import pytest

from heliaster import flares
from heliaster.flares.data.simulation import simulate, summaries_of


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
