import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal
from scipy.ndimage import gaussian_filter1d

from heliaster import spectra
from heliaster.errors import InputError
from heliaster.spectra import Spectrum
from heliaster.spectra.io import estimation
from heliaster.spectra.io import spectrum as spectrum_module
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.wavelengths import air_to_vacuum

LABELS = ["teff", "logg", "feh"]


def assert_same_stars(found, expected, sigmas=0.02):
    for name in LABELS:
        assert ((found[name] - expected[name]).abs() <= sigmas * expected[f"{name}_err"]).all(), name


def gridded(*arrays, **options):
    return next(on_grid([Spectrum.from_arrays(*arrays, **options)], LAMOST))


def nearly_flat(wavelength):
    """One constant value would be padding."""
    return 1 + 1e-6 * (np.arange(len(wavelength)) % 2)


def gaussian_line(wavelength, fwhm):
    return nearly_flat(wavelength) - 0.5 * np.exp(-4 * np.log(2) * ((wavelength - 5000) / fwhm) ** 2)


def test_air_to_vacuum_matches_the_known_h_alpha_and_specutils():
    from astropy import units
    from specutils.utils.wcs_utils import air_to_vac

    assert air_to_vacuum(np.array([6562.801]))[0] == pytest.approx(6564.614, abs=0.002)
    expected = air_to_vac(LAMOST.wavelength * units.AA, method="Morton2000").value
    np.testing.assert_allclose(air_to_vacuum(LAMOST.wavelength), expected, atol=0.001)


@pytest.mark.parametrize("step", [0.1, 0.9])
def test_a_sharper_line_keeps_its_area_and_gets_lamost_s_width(step):
    wavelength = np.arange(4800, 5200, step)
    read = gridded(wavelength, gaussian_line(wavelength, 2), medium="vacuum", fwhm=2)
    near = LAMOST.pixels_between(4985, 5015)
    depth = 1 - read.flux[near] / read.flux[near][0]
    area = np.trapezoid(depth, LAMOST.wavelength[near])
    assert area == pytest.approx(0.5 * 2 * 1.0645, rel=0.01)
    assert 2.3548 * np.sqrt(np.cov(LAMOST.wavelength[near], aweights=depth.clip(0), ddof=0)) == pytest.approx(
        3.05, abs=0.1
    )
    assert not read.ivar[LAMOST.pixels_between(5205, 9000)].any()


@pytest.mark.parametrize("step", [0.01, 0.3, 1.0, 1.7])
def test_resampling_matches_a_plain_blur_and_average(step):
    fine = np.arange(4500, 6500, 0.01)
    sharp = 1 - gaussian_filter1d(np.random.default_rng(0).random(len(fine)) < 0.002, 20, output=float) * 40
    fwhm = min(3, 2.7 * step)

    def observed(width, edges):
        total = np.cumsum(gaussian_filter1d(sharp, width / 2.3548 / 0.01)) * 0.01
        return np.diff(np.interp(edges, fine + 0.005, total)) / np.diff(edges)

    edges, blue = np.arange(4550, 6450, step), LAMOST.pixels_between(4600, 5750)
    flux = observed(fwhm, edges) * nearly_flat(edges[1:])
    read = gridded(edges[1:] - step / 2, flux, np.ones_like(flux), medium="vacuum", fwhm=fwhm)
    expected = observed(3, LAMOST.wavelength[blue.start : blue.stop + 1] * 10**-0.5e-4) / np.abs(flux).mean()
    assert np.abs(read.flux[blue] - expected).mean() < (0.004 if step < 1.5 else 0.1) * expected.std()
    pixels = LAMOST.wavelength[blue] * np.log(10) * 1e-4 / step
    np.testing.assert_allclose(read.ivar[blue], pixels * flux.mean() ** 2, rtol=0.05)


def test_a_gap_in_the_rows_is_masked_and_coarser_pixels_beyond_it_are_not():
    wavelength = np.r_[4000:5000:0.1, 5100:6000:2.0]
    read = gridded(wavelength, nearly_flat(wavelength), medium="vacuum", fwhm=3)
    for blue, red, flux in ((4002, 4998, 1), (5002, 5097, 0), (5102, 5995, 1)):
        np.testing.assert_allclose(read.flux[LAMOST.pixels_between(blue, red)], flux, atol=1e-5)


@pytest.mark.parametrize(("fwhm", "step"), [(0.6, 0.2), (1.6, 0.7), (2.2, 0.1), (5, 0.5), (6, 2)])
def test_an_unstated_resolution_is_found_from_the_lines(fwhm, step):
    random, fine = np.random.default_rng(0), np.arange(3900, 6000, 0.05)
    lines = signal.lfilter(
        [1], [1, -0.8], random.exponential(0.5, len(fine)) * (random.random(len(fine)) < 0.1)
    )
    wavelength = np.arange(3950, 5950, step)
    flux = np.interp(wavelength, fine, gaussian_filter1d(np.exp(-lines), fwhm / 2.355 / 0.05))
    noisy = flux + random.normal(0, 0.002, len(flux))
    assert estimation.line_widths(wavelength, noisy[None])[0] == pytest.approx(fwhm, rel=0.2)


def test_broader_lines_than_lamost_s_are_reported_to_the_model():
    wavelength = np.arange(4000, 6000, 1.5)
    flat = nearly_flat(wavelength)
    assert gridded(wavelength, flat, fwhm=3).excess_blur == 0
    assert gridded(wavelength, flat, resolving_power=1000).excess_blur == pytest.approx(1.46, abs=0.02)
    for wrong in ({"fwhm": 1800}, {"resolving_power": 2.5}, {"fwhm": 2, "resolving_power": 2000}):
        with pytest.raises(InputError, match="resolving_power="):
            Spectrum.from_arrays(wavelength, flat, **wrong)


@pytest.mark.parametrize("mark", [0, np.nan, 1e-4, -9999, 1, 250])
def test_a_library_s_mark_of_a_gap_is_masked(mark):
    wavelength = np.arange(4000, 6000, 0.4)
    flux = np.where((wavelength > 5000) & (wavelength < 5200), mark, nearly_flat(wavelength))
    read = gridded(wavelength, flux, medium="vacuum", fwhm=1.2)
    assert not read.ivar[LAMOST.pixels_between(5001, 5199)].any()
    np.testing.assert_allclose(read.flux[read.ivar > 0], 1, atol=1e-5)


@pytest.mark.parametrize("ivar", [None, np.full(2000, 1e28)])
def test_constant_padding_at_the_ends_is_not_flux(ivar):
    flux = 1e-13 * np.random.default_rng(0).normal(1, 0.05, 2000)
    flux[:4], flux[-300:] = 1, flux[-300]
    read = Spectrum.from_arrays(np.arange(4000, 6000), flux, ivar, medium="vacuum")
    assert np.flatnonzero(read.ivar).tolist() == list(range(4, 1700))


def test_noise_is_estimated_where_none_is_given():
    flux = 1e-17 * np.random.default_rng(0).normal(1, 0.05, len(LAMOST))
    read = gridded(LAMOST.wavelength, flux, medium="vacuum")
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
        pd.DataFrame({"wavelength": LAMOST.wavelength, "flux": star.flux, "ivar": star.ivar}),
        tmp_path / "a.csv",
    )
    expected = spectra.measure(Spectrum.from_lamost(star.flux, star.ivar), model)
    assert_same_stars(spectra.measure(tmp_path / "a.csv", model, medium="vacuum"), expected)


def test_two_bare_columns_need_no_header(tmp_path, model, unseen):
    star = unseen[0][0]
    np.savetxt(tmp_path / "a.txt", np.c_[LAMOST.wavelength, star.flux], header="a star")
    found = spectra.measure(tmp_path / "a.txt", model, medium="vacuum")
    assert_same_stars(found, spectra.measure(star, model), sigmas=1)
    assert spectra.read_spectra(tmp_path / "a.txt")[0].notes == ()  # LAMOST's pixels are in vacuum


def test_parquet_rows_are_spectra_and_a_bad_one_is_flagged(tmp_path, model, unseen):
    stars = unseen[0][:4]
    frame = pd.DataFrame(
        {
            "OBSID": [star.obsid for star in stars],
            "z": [star.rv / LIGHT_KM_S for star in stars],
            "quality": "A",
            "coeff0": LAMOST.log_start,
            "coeff1": LAMOST.log_step,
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

    star, mask = unseen[0][0], np.arange(len(LAMOST)) % 500 == 0
    given = specutils.Spectrum(
        spectral_axis=LAMOST.wavelength / 10 * units.nm,
        flux=np.where(mask, 99, star.flux) * units.Jy,
        uncertainty=StdDevUncertainty(star.ivar**-0.5),
        mask=mask,
    )
    expected = spectra.measure(Spectrum.from_lamost(star.flux, star.ivar * ~mask), model)
    assert_same_stars(spectra.measure(given, model, medium="vacuum"), expected)


def test_wrong_shapes_units_and_sizes_are_refused(monkeypatch):
    with pytest.raises(InputError, match="wavelength_unit"):
        Spectrum.from_arrays(LAMOST.wavelength / 3.7, LAMOST.wavelength, medium="air")
    with pytest.raises(InputError, match="same length"):
        Spectrum.from_arrays(LAMOST.wavelength, [1, 2], medium="air")
    with pytest.raises(InputError, match="from_arrays"):
        spectra.read_spectra(np.ones(50))
    monkeypatch.setattr(spectrum_module, "MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 pixels"):
        Spectrum.from_arrays(LAMOST.wavelength, LAMOST.wavelength, medium="air")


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
