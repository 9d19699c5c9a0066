import pytest

from heliaster import flares
from heliaster.flares.data.simulation import simulate


@pytest.fixture(scope="session")
def simulated():
    """Records and flares of sixty simulated regions, from 2031-01-01 to May."""
    return simulate(60)


@pytest.fixture(scope="session")
def model(simulated):
    return flares.train(*simulated, until="2031-04-01")
