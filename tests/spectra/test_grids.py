"""Models on their own pixels. The spectra are simulated, but for those of the calcium triplet."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from heliaster import spectra
from heliaster.errors import InputError
from heliaster.spectra import Spectrum, StellarModel
from heliaster.spectra.io.grid import LIGHT_KM_S
from heliaster.spectra.io.packs import read_pack
from tests.spectra.conftest import SMALL


def rotating_stars(count, start, power, seed, pixels=3000, stated=True):
    """Stars with one list of lines, rotation, a velocity and an S/N of 150. There are three pixels to a line width."""
    step = LIGHT_KM_S / power / 3
    wavelength = start * np.exp(np.arange(pixels) * step / LIGHT_KM_S)
    places, strengths, excitations = np.random.default_rng(0).random((3, pixels // 50))
    generator = np.random.default_rng(seed)
    ranges = {"teff": (5000, 6500), "feh": (-0.8, 0.3), "vsini": (2 * step, 17 * step), "rv": (-40, 40)}
    labels = pd.DataFrame({name: generator.uniform(*ends, count) for name, ends in ranges.items()})
    labels["filename"] = [f"star-{number}" for number in range(count)]
    stars = []
    for star in labels.itertuples():
        offsets = np.arange(pixels)[:, None] - pixels * places - star.rv / step
        depths = strengths * 10 ** (star.feh / 2) * (star.teff / 5800) ** (4 - 12 * excitations)
        flux = np.exp(-np.exp(-0.5 * (offsets / 2) ** 2) @ depths)
        rotation = np.sqrt((1 - (np.arange(-20, 21) * step / star.vsini) ** 2).clip(min=0))
        flux = 1 + gaussian_filter1d(np.convolve(flux - 1, rotation / rotation.sum(), "same"), 1.27)
        flux += generator.normal(0, 1 / 150, pixels)
        known = {"resolving_power": power, "rv": star.rv} if stated else {}
        stars.append(
            Spectrum.from_arrays(
                wavelength, flux, medium="vacuum", wavelength_unit="angstrom", file=star.filename, **known
            )
        )
    return stars, labels


@pytest.mark.filterwarnings("ignore:The training spectra state no radial velocities")
@pytest.mark.parametrize("stated", [True, False], ids=["stated", "nothing stated"])
def test_rotation_is_recovered_at_high_resolution(tmp_path, stated):
    training = rotating_stars(250, 6000, 115_000, seed=1, stated=stated)
    spectra.train(*training, targets=["teff", "feh", "vsini"], networks=3).save(tmp_path / "m")
    model = StellarModel.load(tmp_path / "m")
    stars, truth = rotating_stars(80, 6000, 115_000, seed=2, stated=False)
    rows = spectra.measure(stars, model)
    misses = (rows["vsini"] - truth["vsini"]).abs()
    assert misses.mean() < 0.3
    assert 0.5 < (misses < rows["vsini_err"]).mean() < 0.95
    assert (rows["rv"] - truth["rv"]).std() < 0.2
    assert ((rows["rv"] - truth["rv"]).abs() < 3 * rows["rv_err"]).mean() > 0.9
    assert rows["good"].mean() > 0.8
    assert model.card["grid"]["pixel_km_s"] == pytest.approx(0.87, abs=0.02)
    assert model.model_spectrum(stars[0])["residual"].std() < 0.012


@pytest.mark.parametrize(
    ("start", "power"), [(1300, 15_000), (15_200, 22_500)], ids=["ultraviolet", "H band"]
)
def test_a_model_learns_any_range(unseen, start, power):
    model = spectra.train(*rotating_stars(150, start, power, seed=1, pixels=1500), **SMALL)
    stars, truth = rotating_stars(40, start, power, seed=2, pixels=1500)
    rows = spectra.measure([replace(star, rv=np.nan) for star in stars], model)
    assert (rows["teff"] - truth["teff"]).abs().mean() < 60
    assert (rows["rv"] - truth["rv"]).abs().mean() < 0.5
    assert not model.covers(unseen[0][0])
    assert "outside the model's range" in model.predict(unseen[0][:1])["problem"][0]


def test_a_range_keeps_the_rest_of_the_spectrum_out(stars, unseen):
    model = spectra.train(*stars, wavelength_range="4800-5400", **SMALL)
    assert model.card["grid"]["range"] == pytest.approx([4800, 5400], abs=2)
    spoilt = [replace(one, flux=np.where(one.wavelength > 5500, 7, one.flux)) for one in unseen[0][:5]]
    pd.testing.assert_series_equal(model.predict(spoilt)["teff"], model.predict(unseen[0][:5])["teff"])


@pytest.mark.parametrize(
    ("wanted", "message"),
    [("15000-17000", "outside the spectra"), ("5000-5010", "wider"), ("red", "not a range")],
)
def test_a_bad_range_is_blamed_and_not_the_labels(stars, wanted, message):
    with pytest.raises(InputError, match=message):
        spectra.train(*stars, wavelength_range=wanted)


@pytest.mark.parametrize(("method", "settings"), [("ensemble", SMALL), ("paper", {}), ("svr", {})])
def test_no_star_needs_every_label(stars, unseen, method, settings):
    labels, odd = stars[1].copy(), stars[1].index % 4 < 2
    labels.loc[odd, "feh"] = labels.loc[~odd, "logg"] = np.nan
    model = spectra.train(stars[0], labels, method=method, **settings)
    assert model.card["training"]["spectra"] == 200
    assert model.card["labels"]["feh"]["spectra"] == 100
    assert model.held_out[["logg", "feh", "feh_err"]].notna().all(axis=None)
    scores = spectra.evaluate(*unseen, model).overall().set_index("label")
    assert (scores["mae"] < [80, 0.68, 0.15]).all()
    assert scores["within_1sigma"].between(0.45, 0.95).all()


def test_a_label_that_few_stars_have_is_refused_by_name(stars):
    labels = stars[1].assign(mg_fe=stars[1]["feh"][:5])
    with pytest.raises(InputError, match="Only 5 stars have the label mg_fe"):
        spectra.train(stars[0], labels, targets=["teff", "mg_fe"])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_calcium_triplet_alone_gives_labels_with_honest_errors(data):
    stars, table = read_pack(data / "spectra/packs/lamost_dr10_afg.npz")
    training = list(compress(stars, table["split"] == "train"))
    model = spectra.train(training, table, wavelength_range="8400-8800")
    scores = pd.DataFrame(model.card["held_out_scores"])
    assert (scores["mae"] < [300, 0.21, 0.22]).all()
    assert scores["within_1sigma"].between(0.66, 0.74).all()
