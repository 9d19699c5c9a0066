import pytest

from heliaster import cycle
from heliaster.cycle.io.bundled import bundled_record, bundled_space_weather
from tests.cycle.simulation import silso_text, simulated_monthly
from tests.services.conftest import archives  # noqa: F401


@pytest.fixture(scope="session")
def monthly():
    return simulated_monthly()


@pytest.fixture(scope="session")
def silso_file(monthly, tmp_path_factory):
    path = tmp_path_factory.mktemp("cycle") / "SN_m_tot_V2.0.csv"
    path.write_text(silso_text(monthly))
    return path


@pytest.fixture(scope="session")
def bundled():
    """Real monthly means from 1957, which need no data folder."""
    return bundled_record()


@pytest.fixture(scope="session")
def weather():
    """Real days from 1957."""
    return bundled_space_weather()


@pytest.fixture(scope="session")
def bundled_forecast(bundled):
    return cycle.forecast(bundled, at="2025-07-21")


@pytest.fixture(scope="session")
def sunspots(data):
    return data / "sunspots"


@pytest.fixture(scope="session")
def silso(sunspots):
    return cycle.read_sunspots(sunspots / "silso" / "SN_m_tot_V2.0.csv")
