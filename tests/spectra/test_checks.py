"""The shipped model on real stars that it never saw, altered in ways that are written here afresh."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d as smooth

from heliaster import spectra
from heliaster.errors import InputError
from heliaster.spectra import Spectrum
from heliaster.spectra.examples import MILES_FWHM, MILES_SAMPLES
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S
from heliaster.spectra.io.packs import read_pack
from heliaster.spectra.io.resampling import on_grid
from heliaster.tables.writing import write_table
from scripts.spectra_rr_lyrae import read_rr_lyrae
from tests.spectra.benchmark_stars import HARPS

WAVELENGTH = LAMOST.wavelength
LABELS = ["teff", "logg", "feh"]


@pytest.fixture(scope="module")
def miles():
    """An A star, three dwarfs like the Sun, a giant and a K dwarf, at an S/N of 100."""
    stars = list(on_grid(spectra.read_spectra(MILES_SAMPLES, fwhm=MILES_FWHM), LAMOST))
    return [
        replace(star, ivar=(star.ivar > 0) * (100 / smooth(star.flux, 50).clip(0.01)) ** 2) for star in stars
    ]


def with_flux(star, flux):
    return replace(star, flux=flux.astype("f4"))


def moved(star, km_s):
    source = WAVELENGTH / (1 + km_s / LIGHT_KM_S)
    flux, ivar = (np.interp(source, WAVELENGTH, values).astype("f4") for values in (star.flux, star.ivar))
    return replace(star, flux=flux, ivar=ivar)


def sigmas(after, before):
    return np.transpose([(after[name] - before[name]).abs() / after[f"{name}_err"] for name in LABELS])


def test_ordinary_stars_have_no_flag(shipped, miles):
    rows = shipped.predict(miles)
    assert (rows["flags"][:5] == "").all()
    assert rows["flags"][5] in ("", "imprecise")  # the error in a late K dwarf's [Fe/H] is near that limit
    assert (rows["teff_feh_corr"][1:4] > 0.2).all()


@pytest.mark.parametrize(
    ("flag", "alter"),
    [
        ("composite", lambda flux, hot: flux + 0.5 * hot * flux[1500] / hot[1500]),
        ("emission", lambda flux, _: flux * (1 + 1.5 * np.exp(-(((WAVELENGTH - 6564.6) / 4) ** 2)))),
        ("broad_lines", lambda flux, _: np.convolve(flux, np.ones(9) / 9, "same")),
        ("shallow_lines", lambda flux, _: flux + 0.35 * smooth(flux, 200)),
        ("deep_lines", lambda flux, _: flux - 0.22 * smooth(flux, 200)),
    ],
)
def test_flags_name_the_cause(shipped, miles, flag, alter):
    rows = shipped.predict([with_flux(star, alter(star.flux, miles[0].flux)) for star in miles[1:5]])
    assert rows["flags"].str.contains(flag).sum() >= 3


def test_the_model_spectrum_does_not_follow_a_composite(shipped, miles):
    giant = miles[4]
    composite = with_flux(giant, giant.flux + 0.5 * miles[0].flux)
    single, double = (shipped.model_spectrum(star) for star in (giant, composite))
    assert double["residual"].std() > 1.5 * single["residual"].std()
    squares = ((double["residual"] / double["flux_err"]) ** 2).clip(upper=25)
    assert shipped.predict([composite])["chi2"][0] == pytest.approx(squares.mean(), rel=0.01)
    with pytest.raises(InputError, match="no flux"):
        shipped.model_spectrum(with_flux(giant, 0 * giant.flux))


@pytest.mark.parametrize(("km_s", "stated"), [(-1450, np.nan), (1200, 0), (0, 100), (50, 75), (300, 300)])
def test_the_velocity_is_measured_whatever_the_file_says(shipped, miles, km_s, stated):
    before = shipped.predict(miles[1:])
    after = shipped.predict([replace(moved(star, km_s), rv=stated) for star in miles[1:]])
    assert ((after["rv"] - before["rv"] - km_s).abs() < after["rv_err"]).all()
    assert (sigmas(after, before) < 1).all()
    assert (after["flags"].str.contains("wrong_redshift") == (abs(stated - km_s) > 50)).all()


@pytest.mark.parametrize("km_s", [1700, -2500, 9000])
def test_a_velocity_beyond_the_search_is_no_result(shipped, miles, km_s):
    rows = shipped.predict([moved(star, km_s) for star in miles[1:]])
    assert rows["rv"].isna().all()
    assert rows["flags"].str.contains("no_velocity").all()


@pytest.mark.parametrize("height", [1.4, 4, 200])
def test_a_cosmic_ray_is_mended(shipped, miles, height):
    ray = np.where(np.isin(np.arange(len(WAVELENGTH)), [1310, 1311]), height, 1)
    after = shipped.predict([with_flux(star, star.flux * ray) for star in miles])
    before = shipped.predict(miles)
    assert (after["flags"] == before["flags"]).all()
    assert (sigmas(after, before) < 0.3).all()


@pytest.mark.parametrize(("start", "end"), [(4250, 4400), (4830, 4900), (5100, 5300), (5400, 6200)])
@pytest.mark.parametrize("share", [1, 0], ids=["line", "zeros"])
def test_a_gap_that_was_filled_in_counts_as_masked(shipped, miles, start, end, share):
    kept = (start > WAVELENGTH) | (end < WAVELENGTH)
    bridges = [share * np.interp(WAVELENGTH, WAVELENGTH[kept], star.flux[kept]) for star in miles[1:5]]
    filled = shipped.predict(
        [
            with_flux(star, np.where(kept, star.flux, line))
            for star, line in zip(miles[1:5], bridges, strict=True)
        ]
    )
    masked = shipped.predict([replace(star, ivar=star.ivar * kept) for star in miles[1:5]])
    assert (filled["flags"] == masked["flags"]).all()
    assert sigmas(filled, masked).max() < 0.4


def test_masked_hydrogen_lines_widen_the_errors(data, shipped):
    stars = read_pack(data / "spectra/packs/lamost_dr8_repeats.npz")[0][::3]
    kept = (np.abs(WAVELENGTH - 6564.6) > 15) & (np.abs(WAVELENGTH - 4862.7) > 15)
    after = shipped.predict([replace(star, ivar=star.ivar * kept) for star in stars])
    assert (sigmas(after, shipped.predict(stars)).max(axis=1)[after["flags"] == ""] > 3).mean() < 0.03


def test_flux_that_is_cut_off_flat_is_flagged(shipped, miles):
    cut = [with_flux(star, star.flux.clip(max=np.quantile(star.flux[100:2600], 0.85))) for star in miles]
    assert shipped.predict(cut)["flags"].str.contains("clipped").all()


def test_a_cool_giant_from_lamost_is_within_three_errors_of_apogee(data, shipped):
    stars, table = read_pack(data / "spectra/packs/lamost_mixed.npz")
    cool = np.flatnonzero(table["apogee_teff"] < 4300)
    apogee = {name: table[f"apogee_{name}"].to_numpy()[cool] for name in LABELS}
    assert sigmas(shipped.predict([stars[row] for row in cool]), apogee).max() < 3


def test_a_red_horizontal_branch_star_is_named(data, shipped):
    (row,) = np.flatnonzero(pd.read_csv(data / "spectra/miles_v9.1.csv")["name"] == "HD082590")
    with np.load(data / "spectra/miles_v9.1.npz") as library:
        star = Spectrum.from_arrays(library["wave_air"], library["flux_scaled"][row], medium="air", fwhm=2.5)
    assert "horizontal_branch" in shipped.predict([star])["flags"][0]


@pytest.mark.filterwarnings("error")
def test_a_catalogue_is_written_as_fits_with_no_warning(shipped, miles, tmp_path):
    write_table(shipped.describe(shipped.predict(miles)), tmp_path / "stars.fits")
    table = Table.read(tmp_path / "stars.fits")
    assert table["teff"].unit == "K"
    assert table["feh"].description.endswith("(dex)")


def test_a_short_range_widens_the_errors_and_only_a_very_short_one_is_flagged(shipped, miles):
    whole, red, narrow = (
        shipped.predict([replace(star, ivar=star.ivar * (start < WAVELENGTH)) for star in miles[1:4]])
        for start in (0, 4500, 6000)
    )
    assert (red["flags"] == "").all()
    assert narrow["flags"].str.contains("masked").all()
    assert (narrow["teff_err"] > 1.3 * whole["teff_err"]).all()
    assert max(sigmas(rows, whole).max() for rows in (red, narrow)) < 2.5


def test_a_stated_low_resolution_is_measured(shipped, miles):
    stars = pd.read_parquet(MILES_SAMPLES)[1:5]
    sigma = np.sqrt(4.8**2 - MILES_FWHM**2) / 2.355 / 0.9
    blurred = [
        Spectrum.from_arrays(star.wavelength_air, smooth(star.flux, sigma), medium="air", fwhm=4.8)
        for star in stars.itertuples()
    ]
    after = shipped.predict(blurred)
    assert (after["flags"] == "").sum() >= 3
    assert (sigmas(after, shipped.predict(miles[1:5])) < 2).all()


def test_held_out_lamost_stars_keep_their_accuracy(data, shipped):
    stars, table = read_pack(data / "spectra/packs/lamost_dr10_afg.npz")
    rows = spectra.evaluate([stars[row] for row in np.flatnonzero(table["split"] == "test")], table).overall()
    assert (rows["mae"] < [120, 0.085, 0.075]).all()
    assert rows["within_1sigma"].between(0.62, 0.78).all()
    assert rows["flagged"][0] < 0.09


@pytest.mark.parametrize(("name", "benchmark"), HARPS)
def test_benchmark_stars_from_harps(data, name, benchmark):
    rows = spectra.measure(data / f"user_files/spectra/{name}.fits.gz")
    assert rows["flags"][0] == ""
    assert sigmas(rows, dict(zip(LABELS, benchmark, strict=True))).max() < 2


def test_most_rr_lyrae_stars_are_named_cool_ones_too(data):
    rows = spectra.measure(read_rr_lyrae(data / "spectra/rr_lyrae.npz")[0][1::6])
    named = rows["flags"].str.contains("horizontal_branch")
    assert (rows["flags"] != "").all()
    assert min(named.mean(), named[rows["teff"] < 6500].mean()) > 0.7


@pytest.mark.parametrize(
    ("most", "alter"),
    [
        (0.12, lambda own, other: 0.7 * own + 0.3 * other),
        (0.05, lambda own, other: np.where(WAVELENGTH > 5850, other * own[1990] / other[1990], own)),
        (0.05, lambda own, _: own * np.where(WAVELENGTH > 5850, 1.3, 1)),
        (0.05, lambda own, _: own * (1 - 0.3 * np.exp(-(((WAVELENGTH - 6564.6) / 2) ** 2)))),
    ],
    ids=["companion", "another's red arm", "bright red arm", "too much sky at H alpha"],
)
def test_few_altered_lamost_stars_are_silently_wrong(data, shipped, most, alter):
    stars = read_pack(data / "spectra/packs/lamost_mixed.npz")[0]
    rows = shipped.predict(stars).query("snr > 50 and feh > -0.6 and flags == '' and rv_file == rv_file")
    other, before = stars[rows.query("6300 < teff < 7000")["snr"].idxmax()], rows.query("4400 < teff < 6300")
    good, altered = other.ivar > 0, []
    for star in (stars[row] for row in before.index):
        light = np.interp(
            WAVELENGTH / (1 + (star.rv - other.rv) / LIGHT_KM_S), WAVELENGTH[good], other.flux[good]
        )
        light *= np.median(star.flux[1300:1700]) / np.median(light[1300:1700])
        altered.append(
            with_flux(
                star, alter(np.interp(WAVELENGTH, WAVELENGTH[star.ivar > 0], star.flux[star.ivar > 0]), light)
            )
        )
    after = shipped.predict(altered).set_axis(before.index)
    assert len(after) > 30
    assert ((sigmas(after, before).max(axis=1) > 3) & (after["flags"] == "")).mean() <= most
