import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from heliaster import spectra
from heliaster.errors import InputError
from heliaster.spectra import Spectrum
from heliaster.spectra.io import grid
from heliaster.spectra.io import spectrum as spectrum_module

LABELS = ["teff", "logg", "feh"]


def assert_same_stars(found, expected, sigmas=0.02):
    for name in LABELS:
        assert ((found[name] - expected[name]).abs() <= sigmas * expected[f"{name}_err"]).all(), name


def gaussian_line(wavelength, fwhm):
    return 1 - 0.5 * np.exp(-4 * np.log(2) * ((wavelength - 5000) / fwhm) ** 2)


def test_air_to_vacuum_matches_the_known_h_alpha_and_specutils():
    from astropy import units
    from specutils.utils.wcs_utils import air_to_vac

    assert grid.air_to_vacuum(np.array([6562.801]))[0] == pytest.approx(6564.614, abs=0.002)
    expected = air_to_vac(grid.WAVELENGTH * units.AA, method="Morton2000").value
    np.testing.assert_allclose(grid.air_to_vacuum(grid.WAVELENGTH), expected, atol=0.001)


@pytest.mark.parametrize("step", [0.1, 0.9])
def test_a_sharper_line_keeps_its_area_and_gets_lamost_s_width(step):
    wavelength = np.arange(4800, 5200, step)
    read = Spectrum.from_arrays(wavelength, gaussian_line(wavelength, 2), medium="vacuum", fwhm=2)
    near = grid.pixels_between(4985, 5015)
    depth = 1 - read.flux[near] / read.flux[near][0]
    area = np.trapezoid(depth, grid.WAVELENGTH[near])
    assert area == pytest.approx(0.5 * 2 * 1.0645, rel=0.01)
    assert 2.3548 * np.sqrt(np.cov(grid.WAVELENGTH[near], aweights=depth.clip(0), ddof=0)) == pytest.approx(
        3.05, abs=0.1
    )
    assert not read.ivar[grid.pixels_between(5205, 9000)].any()


def test_noise_is_estimated_where_none_is_given():
    flux = 1e-17 * np.random.default_rng(0).normal(1, 0.05, grid.PIXELS)
    read = Spectrum.from_arrays(grid.WAVELENGTH, flux, medium="vacuum")
    assert np.median(read.flux * np.sqrt(read.ivar)) == pytest.approx(20, rel=0.1)


@pytest.mark.parametrize(
    "save",
    [
        lambda frame, path: frame.to_csv(path, index=False),
        lambda frame, path: frame.iloc[::-1].to_csv(path, index=False, sep=";", decimal=","),
        lambda frame, path: (
            frame.assign(ivar=frame["ivar"] ** -0.5)
            .set_axis(["Wave (A)", "FLUX", "flux_err"], axis=1)
            .to_csv(path, index=False, sep="\t")
        ),
    ],
)
def test_a_pixel_table_gives_what_the_spectrum_gives(tmp_path, model, unseen, save):
    star = unseen[0][0]
    save(
        pd.DataFrame({"wavelength": grid.WAVELENGTH, "flux": star.flux, "ivar": star.ivar}),
        tmp_path / "a.csv",
    )
    expected = spectra.measure(Spectrum(star.flux, star.ivar), model)
    assert_same_stars(spectra.measure(tmp_path / "a.csv", model, medium="vacuum"), expected)


def test_two_bare_columns_need_no_header_but_the_medium_is_never_guessed(tmp_path, model, unseen):
    star = unseen[0][0]
    np.savetxt(tmp_path / "a.txt", np.c_[grid.WAVELENGTH, star.flux], header="a star")
    found = spectra.measure(tmp_path / "a.txt", model, medium="vacuum")
    assert_same_stars(found, spectra.measure(star, model), sigmas=1)
    with pytest.raises(InputError, match="air or vacuum"):
        spectra.measure([star, tmp_path / "a.txt"], model)


def test_parquet_rows_are_spectra_and_a_bad_one_is_flagged(tmp_path, model, unseen):
    stars = unseen[0][:4]
    frame = pd.DataFrame(
        {
            "OBSID": [star.obsid for star in stars],
            "z": [star.rv / grid.LIGHT_KM_S for star in stars],
            "coeff0": grid.LOG_START,
            "coeff1": grid.LOG_STEP,
            "flux": [star.flux for star in stars[:3]] + [None],
            "ivar": [star.ivar for star in stars],
        }
    )
    frame.to_parquet(tmp_path / "a.parquet")
    found = spectra.measure(tmp_path / "a.parquet", model, medium="vacuum")
    assert_same_stars(found[:3], spectra.measure(stars[:3], model))
    assert found["obsid"].tolist() == frame["OBSID"].tolist()
    assert found["file"][3].endswith("a.parquet#4")
    assert found["flags"][3] == "unreadable"


def test_specutils_spectra_bring_units_noise_and_mask(model, unseen):
    import specutils
    from astropy import units
    from astropy.nddata import StdDevUncertainty

    star, mask = unseen[0][0], np.arange(grid.PIXELS) % 500 == 0
    given = specutils.Spectrum(
        spectral_axis=grid.WAVELENGTH / 10 * units.nm,
        flux=np.where(mask, 99, star.flux) * units.Jy,
        uncertainty=StdDevUncertainty(star.ivar**-0.5),
        mask=mask,
    )
    expected = spectra.measure(Spectrum(star.flux, star.ivar * ~mask), model)
    assert_same_stars(spectra.measure(given, model, medium="vacuum"), expected)


def test_wrong_shapes_units_and_sizes_are_refused(monkeypatch):
    with pytest.raises(InputError, match="angstroms"):
        Spectrum.from_arrays(grid.WAVELENGTH / 10, grid.WAVELENGTH, medium="air")
    with pytest.raises(InputError, match="one length"):
        Spectrum.from_arrays(grid.WAVELENGTH, [1, 2], medium="air")
    with pytest.raises(InputError, match="from_arrays"):
        spectra.read_spectra(np.ones(50))
    monkeypatch.setattr(spectrum_module, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 pixels"):
        Spectrum.from_arrays(grid.WAVELENGTH, grid.WAVELENGTH, medium="air")


@given(
    columns=arrays(float, (2, 60), elements=st.floats()),
    step=st.floats(1e-3, 200),
    noise_given=st.booleans(),
    fwhm=st.none() | st.floats(0.01, 9),
)
@pytest.mark.filterwarnings("error")
def test_any_arrays_are_measured_or_called_empty(model, columns, step, noise_given, fwhm):
    flux, ivar = columns
    read = Spectrum.from_arrays(
        4000 + step * np.arange(60), flux, ivar if noise_given else None, medium="air", fwhm=fwhm
    )
    row = model.predict([read]).iloc[0]
    assert np.isfinite(row[["teff", "teff_err"]].astype(float)).all() != (row["flags"] == "empty")


@given(
    st.sampled_from(["", "wavelength,flux\n", "wave flux ivar\n"]),
    st.text("0123456789.,e-# \n\t", max_size=300),
)
def test_any_text_is_read_or_refused(tmp_path_factory, header, body):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    path.write_text(header + body)
    (read,) = spectra.read_spectra(path, medium="air")
    assert np.isfinite(read.flux).all()
    assert bool(read.flag) == (str(path) in read.problem)
