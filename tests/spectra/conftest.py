import pytest

from heliaster import spectra
from heliaster.spectra.examples.simulation import simulate, write_simulated_survey

SMALL = {"networks": 3, "hidden": (24,), "reobserved": 300}


@pytest.fixture(scope="session")
def stars():
    """Simulated spectra and their catalogue."""
    return simulate(200)


@pytest.fixture(scope="session")
def unseen():
    return simulate(120, seed=1)


@pytest.fixture(scope="session")
def model(stars):
    return spectra.train(*stars, **SMALL)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "toy.model"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def shipped():
    return spectra.StellarModel.load()


@pytest.fixture(scope="session")
def survey(tmp_path_factory):
    """A folder of 40 simulated files with their labels.csv. Tests must not change it."""
    folder = tmp_path_factory.mktemp("survey")
    write_simulated_survey(folder, 40, seed=2)
    return folder
