"""The spectra that users bring, from $HELIASTER_DATA/user_files."""

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from heliaster import spectra
from heliaster.errors import InputError
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.resampling import on_grid
from tests.spectra.benchmark_stars import HARPS

LABELS = ["teff", "logg", "feh"]


@pytest.fixture
def folder(data):
    return data / "user_files/spectra"


@pytest.mark.parametrize(
    ("name", "blue", "red"),
    [
        ("miles_m0001V.fits", 3700, 7411.7),  # 7,409.6 in air
        ("wcs_1d_metres.fits", 3700, 9099),
        ("calspec_table.fits", 3700, 8145),
        ("pyhammer_loglam_table.fits", 4312.5, 4533.7),
        ("xsl_spectrum_X0360_uvb.fits.gz", 3700, 5561.4),
    ],
)
def test_images_and_tables_are_read_on_their_own_wavelengths(folder, name, blue, red):
    (read,) = on_grid(spectra.read_spectra(folder / name), LAMOST)
    assert LAMOST.wavelength[read.ivar > 0][[0, -1]] == pytest.approx([blue, red], abs=2)
    row = spectra.measure(read).iloc[0]
    assert np.isfinite(row["teff"])
    if name != "wcs_1d_metres.fits":  # the others are nearly at rest, and the wrong medium gives 83 km/s
        assert abs(row["rv"]) < 40


@pytest.mark.parametrize(("name", "benchmark"), HARPS)
def test_harps_needs_no_options(folder, name, benchmark):
    file = folder / f"{name}.fits.gz"
    told, untold = (
        spectra.measure(file, **given).iloc[0]
        for given in ({"resolving_power": 115_000, "medium": "air"}, {})
    )
    assert (np.abs(told[LABELS] - untold[LABELS]) < [15, 0.03, 0.02]).all()
    assert (np.abs(untold[LABELS] - benchmark) < [200, 0.5, 0.4]).all()


def test_desi_gives_a_row_for_each_target_and_trusts_none_that_is_no_star(folder):
    file = folder / "coadd-sv3-dark-26065.fits.gz"
    rows = spectra.measure(file)
    assert rows["obsid"][2] == 39627866878511337
    assert rows["teff"].notna().tolist() == [False, False, True, False, True]
    assert (rows["flags"] != "").all()
    assert (spectra.read_spectra(file)[2].ivar > 0).mean() > 0.98  # all three arms


@pytest.mark.parametrize("name", ["one_star_nm.ecsv", "one_star_ispec.txt", "one_star_three.txt"])
def test_one_star_in_three_layouts(folder, name):
    pixels = Table.read(folder / "one_star_nm.ecsv")
    clean = spectra.Spectrum.from_arrays(
        10 * pixels["wavelength"].value, pixels["flux"].value, pixels["ivar"].value, medium="vacuum"
    )
    found, expected = spectra.measure([folder / name, clean])[[*LABELS, "rv"]].to_numpy()
    assert (np.abs(found - expected) < [5, 0.01, 0.01, 0.5]).all()
    assert (np.abs(found[:3] - [5879, 4.42, 0.04]) < [75, 0.12, 0.06]).all()


def test_iraf_s_layouts_and_overlapping_arms(folder):
    names = ["iraf_trimmed.fits", "iraf_spline.fits.gz"]
    trimmed, spline = spectra.measure([folder / name for name in names], fwhm=2.5, medium="air").itertuples()
    assert (trimmed.rv, trimmed.flags, spline.flags) == (pytest.approx(2, abs=6), "", "unreadable")
    echelle, arms = spectra.measure(
        [folder / "iraf_echelle_TRES.fits.gz", folder / "rows_wave_flux_error.fits"]
    )["teff"]
    assert 11_000 < echelle < 16_000  # IQ Aurigae is a peculiar B9 star
    assert arms == pytest.approx(3700, abs=200)


def test_magnitudes_are_refused_by_that_name_until_the_user_says_so(folder):
    with pytest.raises(InputError, match="magnitudes"):
        spectra.measure(folder / "ab_magnitudes.dat")
    row = spectra.measure(folder / "ab_magnitudes.dat", columns={"magnitude": "2"}).iloc[0]
    assert row["teff"] == pytest.approx(5800, abs=400)


def test_single_stars_at_low_resolution_are_not_called_composite(folder):
    files = [folder / "amateur_ups_and.fit", folder / "calspec_sun.fits"]
    amateur = spectra.read_spectra(files)[0]
    np.testing.assert_allclose(amateur.wavelength / amateur.fwhm, 953, rtol=1e-3)
    rows = spectra.measure(files)
    assert not rows["flags"].str.contains("composite").any()
    assert ((rows["teff"] - [6150, 5772]).abs() < 2 * rows["teff_err"]).all()


def test_catalogue_names_stay_text_and_any_column_name_can_be_written(folder, heliaster, tmp_path):
    heliaster(
        "spectra",
        "measure",
        folder / "lamost",
        "--catalogue",
        folder / "catalogue_bd_names.csv",
        "--out",
        tmp_path / "o.csv",
    )
    assert pd.read_csv(tmp_path / "o.csv", dtype=str)["BD"].tolist() == ["+17 4708", "-12 2669", "+44 493"]
    heliaster(
        "spectra",
        "measure",
        folder / "lamost",
        "--catalogue",
        folder / "catalogue_chinese_column.csv",
        "--out",
        tmp_path / "o.fits",
    )
    assert Table.read(tmp_path / "o.fits").columns[-1][1] == "a"
