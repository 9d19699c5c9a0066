"""What the shipped model covers: magnesium, narrow instruments, late M dwarfs and metal-poor stars."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

from heliaster import spectra
from heliaster.spectra import Spectrum
from heliaster.spectra.examples import MILES_FWHM, MILES_SAMPLES
from heliaster.spectra.io.packs import read_pack

LABELS = ["teff", "logg", "feh"]
ERRORS = [f"{name}_err" for name in LABELS]


@pytest.fixture(scope="module")
def miles():
    """An A star, three dwarfs like the Sun, a giant and a K dwarf, none of them trained on."""
    return spectra.read_spectra(MILES_SAMPLES, fwhm=MILES_FWHM)


def library_star(data, name):
    (row,) = np.flatnonzero(pd.read_csv(data / "spectra/miles_v9.1.csv")["name"] == name)
    with np.load(data / "spectra/miles_v9.1.npz") as library:
        return Spectrum.from_arrays(library["wave_air"], library["flux_scaled"][row], medium="air", fwhm=2.5)


def test_magnesium_follows_its_lines(shipped, miles):
    def deepened(star):
        lines = np.exp(
            -0.5 * ((star.wavelength[:, None] - [3833.4, 3839.4, 4704.3, 5174.1, 5185.0, 5529.9]) / 1.8) ** 2
        )
        return replace(star, flux=np.float32(star.flux * (1 - lines @ [0.1, 0.1, 0.02, 0.06, 0.06, 0.02])))

    before, after = shipped.predict(miles[1:4]), shipped.predict([deepened(star) for star in miles[1:4]])
    assert (after["mg_fe"] - before["mg_fe"] > 0.02).all()


def test_magnesium_is_empty_where_the_spectrum_cannot_tell(shipped, miles):
    dwarf = miles[2]
    without_mg_b = replace(dwarf, ivar=dwarf.ivar * (np.abs(dwarf.wavelength - 5175) > 20))
    rows = shipped.predict([dwarf, miles[0], without_mg_b, replace(dwarf, ivar=np.full_like(dwarf.ivar, 4))])
    assert rows["mg_fe"].notna().tolist() == rows["mg_fe_err"].notna().tolist() == [True, False, False, False]
    assert rows["teff"].notna().all()


def test_repeated_visits_agree_in_magnesium_and_velocity(data):
    visits = spectra.evaluate(*read_pack(data / "spectra/packs/lamost_dr8_repeats.npz"))
    bright = spectra.Evaluation(visits.rows.query("snr > 30"), ["mg_fe"]).repeats().set_index("label")
    assert bright["pairs"]["mg_fe"] > 100
    assert bright["scatter"]["mg_fe"] < 0.04
    assert visits.repeats().set_index("label")["within_1sigma"]["rv"] > 0.62


@pytest.mark.parametrize(
    ("name", "published"), [("Kepler-93", [5670, 4.47, -0.18]), ("KOI-001", [5850, 4.43, -0.15])]
)
def test_gaia_rvs_stars_lie_within_two_errors(data, name, published):
    row = spectra.measure(data / f"user_files/spectra/gaia_rvs_{name}.csv.gz").iloc[0]
    assert (np.abs(row[LABELS].to_numpy(float) - published) < 2 * row[ERRORS].to_numpy(float)).all()
    assert row["teff_err"] < 400
    assert row["good"]
    assert np.isnan(row["mg_fe"])


def test_two_medium_resolution_visits_of_a_star_agree(data):
    rows = spectra.measure(data / "spectra/native/mrs")
    assert rows["good"].all()
    assert (rows[LABELS].diff().iloc[1].abs().to_numpy() < rows[ERRORS].min().to_numpy()).all()


def test_late_m_dwarfs_get_their_temperature_and_a_flag(data, shipped):
    with np.load(data / "spectra/late_type_templates.npz") as library:
        fluxes = dict(zip(library["name"], library["flux"], strict=True))
        stars = [
            Spectrum.from_arrays(
                library["wave_vac"], fluxes[f"{kind}_+0.0_Dwarf"], medium="vacuum", resolving_power=2000
            )
            for kind in ("M2", "M5", "M6", "M7")
        ]
    rows = shipped.predict(stars)
    assert rows["flags"].str.contains("cool_star").tolist() == [False, True, True, True]
    assert rows["teff"][2:].tolist() == pytest.approx([2800, 2650], abs=120)
    assert rows["mg_fe"].isna().all()


def test_very_metal_poor_stars_are_good_and_within_their_errors(data, shipped):
    rows = shipped.predict([library_star(data, name) for name in ("HD140283", "BD+092190")])
    assert rows["good"].all()
    assert ((rows["feh"] - [-2.53, -2.93]).abs() < 2 * rows["feh_err"]).all()


def test_a_stated_width_never_shrinks_the_errors_and_a_wrong_one_is_flagged(shipped):
    stars = list(pd.read_parquet(MILES_SAMPLES)[1:5].itertuples())

    def measured(blur, fwhm):
        return shipped.predict(
            [
                Spectrum.from_arrays(
                    star.wavelength_air, gaussian_filter1d(star.flux, blur), medium="air", fwhm=fwhm
                )
                for star in stars
            ]
        )

    sharp, misstated, broad = measured(0.01, 2.5), measured(0.01, 4), measured(1.47, 4)
    assert misstated["flags"].str.contains("deep_lines").all()
    assert broad["good"].all()
    assert (broad[ERRORS] / sharp[ERRORS]).mean().min() > 0.9


def test_h_alpha_above_the_continuum_is_always_emission(data, shipped):
    stars, table = read_pack(data / "spectra/packs/lamost_mixed.npz")
    rows = shipped.predict(stars)
    assert "emission" in rows["flags"][table["obsid"] == 279509093].item()
    for star, flags in zip(stars, rows["flags"], strict=True):
        offset = np.abs(star.wavelength / (1 + np.nan_to_num(star.rv) / 3e5) - 6564.6)
        core, around = (star.flux[(offset < width) & (star.ivar > 0)] for width in (3, 60))
        if len(core) and core.max() > 1.5 * np.median(around) > 0:
            assert "emission" in flags or "low_snr" in flags
