import pytest

from heliaster.flares.data.simulation import simulate
from heliaster.tables import write_table
from tests.flare_methods.inputs import METHODS, small_method


@pytest.fixture(params=METHODS)
def method(request):
    """Each of the paper's six methods, unfitted and small."""
    return small_method(request.param)


@pytest.fixture(scope="session")
def simulated():
    """Records and flares of 48 regions from 2031 to 2033."""
    return simulate(48, days_apart=20, seed=1)


@pytest.fixture(scope="session")
def inputs(simulated, tmp_path_factory):
    """The options that name the simulated tables as files."""
    folder = tmp_path_factory.mktemp("simulated")
    for table, name in zip(simulated, ("sharp.parquet", "flares.parquet"), strict=True):
        write_table(table, folder / name)
    return ["--sharp", folder / "sharp.parquet", "--events", folder / "flares.parquet"]
