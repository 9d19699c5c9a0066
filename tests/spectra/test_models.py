import io
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster import spectra
from heliaster.errors import InputError
from heliaster.spectra import Spectrum, StellarModel
from heliaster.spectra.examples import MILES_FWHM, MILES_SAMPLES
from heliaster.spectra.examples.simulation import simulate
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.packs import read_pack
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.methods import paper
from tests.spectra.conftest import SMALL

LABELS = ["teff", "logg", "feh"]
FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def miles():
    return list(on_grid(spectra.read_spectra(MILES_SAMPLES, fwhm=MILES_FWHM), LAMOST))


def test_the_default_learns_with_honest_errors(model, unseen):
    scores = spectra.evaluate(*unseen, model).overall().set_index("label")
    assert (scores["mae"] < [40, 0.35, 0.04]).all()
    assert scores["within_1sigma"].between(0.55, 0.9).all()


@pytest.mark.parametrize("method", ["paper", "svr"])
def test_the_paper_s_methods_learn_and_survive_saving(stars, unseen, tmp_path, method):
    model = spectra.train(stars[0][:80], stars[1], method=method)
    model.save(tmp_path / "m")
    measured = spectra.measure(unseen[0][:20], tmp_path / "m")
    pd.testing.assert_frame_equal(measured, model.predict(unseen[0][:20]))
    assert (measured["teff"] - unseen[1]["teff"]).abs().mean() < 150


def test_the_paper_s_method_fits_every_star_after_tuning_on_a_sample(stars, unseen, monkeypatch):
    monkeypatch.setattr(paper, "_MOST_TUNING_STARS", 50)
    model = spectra.train(*stars, method="paper")
    assert len(model.method.dual_) == model.held_out["teff"].count() == len(stars[0])
    assert (model.predict(unseen[0])["teff"] - unseen[1]["teff"]).abs().mean() < 100


def test_held_out_rows_saw_no_visit_of_their_star(stars):
    """A label that belongs to the star but not to its light cannot be predicted, except by a leak."""
    twice = [
        replace(star, file=f"{visit}{star.file}", obsid=None) for visit in "ab" for star in stars[0][:60]
    ]
    secret = np.tile(np.sin(1e3 * stars[1]["ra"][:60]), 2)
    labels = pd.DataFrame({"filename": [star.file for star in twice], "alpha_fe": secret})
    model = spectra.train(twice, labels, targets=["alpha_fe"], **SMALL, kernel_stars=40)
    assert model.card["training"]["stars"] == 54
    assert model.held_out["alpha_fe"].corr(model.held_out["alpha_fe_true"]) < 0.3
    assert "alpha_fe_err" in model.predict(twice[:1])


def test_training_refuses_too_few_stars_and_constant_labels(stars):
    with pytest.raises(InputError, match="at least 20"):
        spectra.train(stars[0][:10], stars[1])
    with pytest.raises(InputError, match="feh is the same"):
        spectra.train(stars[0], stars[1].assign(feh=0))


@pytest.mark.parametrize("version", [1, 2])
def test_old_files_give_their_pinned_values_and_survive_saving(tmp_path, version):
    pinned = pd.read_csv(FIXTURES / f"pinned_v{version}.csv")
    for method, expected in pinned.groupby("method"):
        path = FIXTURES / f"{method}_v{version}.model"
        StellarModel.load(path).save(tmp_path / "again")
        for file in (path, tmp_path / "again"):
            found = spectra.measure(simulate(3, seed=7)[0], file)
            np.testing.assert_allclose(found[pinned.columns[1:]], expected.iloc[:, 1:], rtol=2e-3, atol=2e-3)


@given(st.data())
def test_a_model_with_a_wrong_part_is_refused_or_still_measures(tmp_path_factory, data):
    with zipfile.ZipFile(FIXTURES / "ensemble_v1.model") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    stand_in = io.BytesIO()
    np.save(
        stand_in,
        np.full(
            data.draw(st.lists(st.integers(0, 3), max_size=3)),
            data.draw(st.sampled_from([0, 1.5, np.nan, "x"])),
        ),
    )
    members[data.draw(st.sampled_from(sorted(members)))] = stand_in.getvalue()
    path = tmp_path_factory.getbasetemp() / "wrong.model"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    try:
        model = StellarModel.load(path)
    except InputError as error:
        assert "damaged" in str(error)
    else:
        assert len(model.predict(simulate(2)[0])) == 2


def test_the_shipped_model_reads_real_stars_that_it_never_saw(shipped, miles):
    measured, known = shipped.predict(miles), pd.read_parquet(MILES_SAMPLES)
    assert ((measured[LABELS] - known[LABELS]).abs().median() < [130, 0.25, 0.15]).all()
    assert measured["rv"].abs().max() < 15


def test_reddening_scale_masks_and_spikes_hardly_move_a_star(shipped, miles):
    gain = (1e3 * np.exp(-4 * 4000 / LAMOST.wavelength)).astype("f4")
    pixels = np.arange(len(LAMOST))
    masked, spikes = pixels % 97 == 0, pixels % 211 == 0
    spoilt = [
        replace(
            star,
            flux=star.flux * gain * (1 + 50 * masked + 2 * spikes).astype("f4"),
            ivar=star.ivar / gain**2 * ~masked,
        )
        for star in miles
    ]
    before, after = shipped.predict(miles), shipped.predict(spoilt)
    for name in LABELS:
        assert ((after[name] - before[name]).abs() / before[f"{name}_err"]).mean() < 0.7


def test_errors_grow_with_noise_until_the_star_is_flagged(shipped, miles):
    star, noise = miles[2], np.random.default_rng(0).normal(size=len(LAMOST))
    ivars = [(star.ivar > 0) * snr**2 for snr in (100, 20, 4)]
    rows = shipped.predict(
        [Spectrum.from_lamost(star.flux + noise * ivar.max() ** -0.5, ivar) for ivar in ivars]
    )
    assert rows["teff_err"].is_monotonic_increasing
    assert ["low_snr" in flags for flags in rows["flags"]] == [False, False, True]


@pytest.mark.parametrize("kind", ["galaxy", "quasar", "white dwarf", "featureless"])
def test_bright_objects_that_are_no_ordinary_stars_are_flagged_but_measured(shipped, miles, kind):
    def bumps(centres, width):
        return np.exp(-0.5 * ((LAMOST.wavelength[:, None] - centres) / width) ** 2).sum(axis=1)

    flux = {
        "galaxy": np.interp(LAMOST.wavelength / 1.05, LAMOST.wavelength, miles[4].flux),
        "quasar": 1 + 1.5 * bumps([4200, 5200, 6400], 35),
        "white dwarf": 1 - 0.5 * bumps([3890, 3971, 4103, 4342, 4863, 6565], 30),
        "featureless": np.ones(len(LAMOST)),
    }[kind] + np.random.default_rng(0).normal(0, 0.025, len(LAMOST))
    row = shipped.predict([Spectrum.from_lamost(flux, np.full(len(LAMOST), 1600))]).iloc[0]
    assert {"poor_fit", "outside_training", "no_velocity"} & set(row["flags"].split())
    assert np.isfinite(row["teff"])


def test_an_empty_spectrum_gets_a_flag_and_no_estimate(model):
    row = spectra.measure(Spectrum.from_lamost(np.zeros(900), np.ones(900)), model).iloc[0]
    assert row["flags"] == "empty"
    assert row[LABELS].isna().all()


def test_real_quasars_and_galaxies_are_flagged_from_the_flux(data, shipped):
    objects, table = read_pack(data / "spectra/packs/lamost_dr12_outliers.npz")
    rows = shipped.predict([replace(one, rv=np.nan) for one in objects])
    assert (rows["flags"][table["cls"] != "STAR"] != "").sum() >= 36
