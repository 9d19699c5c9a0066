"""Made-up files in the layouts of LAMOST's medium-resolution survey, SDSS-V and Gaia."""

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.time import Time

from heliaster import spectra
from heliaster.errors import InputError
from heliaster.spectra.examples.simulation import simulate
from heliaster.spectra.io.grid import LIGHT_KM_S

SOURCE_IDS = [2052747119115620353, 2133314109307497985]


def medium_resolution_file(path, names, as_arrays):
    cards = {
        "OBSID": 7,
        "LMJD": 58270,
        "DATE-BEG": "2018-06-01T02:00:00.0",
        "DATE-END": "2018-06-01T02:20:00.0",
    }
    hdus = [fits.PrimaryHDU(header=fits.Header(cards))]
    for name in names:
        wavelength = np.linspace(*((4950, 5350) if "B" in name else (6300, 6800)), 4000)
        columns = {
            "FLUX": 100 + np.sin(wavelength),
            "IVAR": np.ones(4000),
            "ORMASK": (np.arange(4000) == 9) * 1,
        }
        columns |= {"WAVELENGTH": wavelength} if as_arrays else {"LOGLAM": np.log10(wavelength)}
        table = Table({label: values[None] if as_arrays else values for label, values in columns.items()})
        hdus.append(fits.BinTableHDU(table, name=name))
    fits.HDUList(hdus).writeto(path)
    return path


@pytest.mark.parametrize("as_arrays", [False, True])
def test_the_coadded_arms_of_a_medium_resolution_file_are_joined(tmp_path, as_arrays):
    path = medium_resolution_file(tmp_path / "m.fits", ["COADD_B", "COADD_R", "B-83908922"], as_arrays)
    (spectrum,) = spectra.read_spectra(path)
    np.testing.assert_allclose(spectrum.wavelength[[0, -1]], [4950, 6800])
    np.testing.assert_allclose(spectrum.wavelength / spectrum.fwhm, 7500)
    assert np.flatnonzero(spectrum.ivar == 0).tolist() == [9, 4009]
    assert spectrum.mjd == pytest.approx(Time("2018-05-31T18:10").mjd, abs=1e-6)


def test_without_a_coadd_each_exposure_is_a_spectrum(tmp_path):
    names = ["B-83908922", "B-83908945", "R-83908922", "R-83908945"]
    first, second = spectra.read_spectra(medium_resolution_file(tmp_path / "m.fits", names, False))
    assert len(first.flux) == len(second.flux) == 8000
    assert (second.mjd - first.mjd) * 1440 == pytest.approx(23)


def sdss_v_file(path, **cells):
    """Write a star at rest into the second table, after an empty one."""
    (star,), _ = simulate(1, seed=3)
    pixels = {
        "wavelength": star.wavelength / (1 + star.rv / LIGHT_KM_S),
        "flux": star.flux,
        "ivar": star.ivar,
    }
    table = Table({name: [values] for name, values in (pixels | cells).items()})
    primary = fits.PrimaryHDU(
        header=fits.Header({"V_ASTRA": "0.6.0", "SDSS_ID": 42, "RA": 10.5, "DEC": -3.0})
    )
    tables = [fits.BinTableHDU(table[:0], name="BOSS/APO"), fits.BinTableHDU(table, name="BOSS/LCO")]
    fits.HDUList([primary, *tables, fits.BinTableHDU(name="APOGEE/APO")]).writeto(path)
    return path


@pytest.mark.parametrize(
    "cells",
    [
        {"v_rad": -85.5, "e_v_rad": 1.0, "min_mjd": 59800, "max_mjd": 59810},
        {"xcsao_v_rad": -85.5, "xcsao_e_v_rad": 1.0, "mjd": 59805, "in_stack": True},
    ],
)
def test_sdss_v_spectra_get_the_velocity_that_was_taken_out(tmp_path, model, cells):
    row = spectra.measure(sdss_v_file(tmp_path / "mwm.fits", **cells), model, fwhm=3).iloc[0]
    assert row[["rv", "rv_file", "rv_source", "mjd", "ra"]].tolist() == [-85.5, -85.5, "file", 59805, 10.5]
    assert "wrong_redshift" not in row["flags"]


def test_a_spectrum_at_rest_with_no_stated_velocity_gets_none(tmp_path, model):
    row = spectra.measure(sdss_v_file(tmp_path / "mwm.fits", v_rad=np.nan), model, fwhm=3).iloc[0]
    assert row[["rv", "rv_err"]].isna().all()
    assert row["teff"] > 0


@pytest.mark.parametrize("suffix", ["csv", "fits", "vot", "ecsv"])
@pytest.mark.parametrize("as_arrays", [False, True])
def test_gaia_s_rvs_layouts(tmp_path, suffix, as_arrays):
    nanometres = np.linspace(846, 870, 2401).round(2)
    flux = 1 + 0.1 * np.sin([nanometres * 7, nanometres * 9])
    flux[:, -1] = np.nan
    columns = {"source_id": SOURCE_IDS, "ra": [1.5, 2.5], "flux": flux, "flux_error": 0.01 * flux}
    if not as_arrays:
        columns = {name: np.repeat(columns[name], 2401) for name in ("source_id", "ra")}
        columns |= {
            "wavelength": np.tile(nanometres, 2),
            "flux": flux.ravel(),
            "flux_error": 0.01 * flux.ravel(),
        }
    path = tmp_path / f"rvs.{suffix}"
    if suffix == "csv" and as_arrays:
        spelt = {name: [str(tuple(row.tolist())) for row in columns[name]] for name in ("flux", "flux_error")}
        pd.DataFrame(columns | spelt).to_csv(path, index=False)
    else:
        Table(columns).write(path, format="votable" if suffix == "vot" else None)
    read = spectra.read_spectra(path)
    assert [(one.obsid, one.ra) for one in read] == list(zip(SOURCE_IDS, [1.5, 2.5], strict=True))
    np.testing.assert_allclose(read[1].wavelength, 10 * nanometres)
    np.testing.assert_allclose(read[1].flux / read[1].flux[0], np.nan_to_num(flux[1] / flux[1, 0]), rtol=1e-5)
    assert np.isnan(read[1].removed_velocity).all()


def test_a_mask_leaves_out_its_ranges_and_must_cover_something(stars):
    star = stars[0][0]
    (masked,) = spectra.read_spectra(star, mask=["6550-6580", (4850, 4870)])
    inside = (abs(star.wavelength - 6565) <= 15) | (abs(star.wavelength - 4860) <= 10)
    np.testing.assert_array_equal(masked.ivar, np.where(inside, 0, star.ivar))
    assert star.ivar[inside].any()
    with pytest.raises(InputError, match="has no effect"):
        spectra.read_spectra(star, mask="655-658")
    with pytest.raises(InputError, match="not a range of wavelengths"):
        spectra.read_spectra(star, mask="6580-6550")
