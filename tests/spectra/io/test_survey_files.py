import gzip
import io

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from heliaster import spectra
from heliaster.errors import DataWarning, InputError
from heliaster.spectra.examples.simulation import lamost_file, simulate
from heliaster.spectra.io.formats import survey_files
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.resampling import on_grid

(STAR,), _ = simulate(1)
CONTENT = lamost_file(STAR)


def read_survey_file(path):
    return next(on_grid(spectra.read_spectra(path), LAMOST))


def image_file(path, dtype="f4", first=0, **cards):
    """Write the layout of DR1 to DR8, with two masked pixels and no wavelength row."""
    rows = np.zeros((5, len(LAMOST) - first), dtype)
    rows[0], rows[1] = STAR.flux[first:], STAR.ivar[first:]
    rows[3, 1000], rows[4, 1001] = 1, 64
    cards = {"COEFF0": LAMOST.log_start + first * LAMOST.log_step, "COEFF1": LAMOST.log_step, **cards}
    fits.writeto(path, rows, fits.Header(cards))
    return str(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_table_layout_is_read_gzipped_or_not_whatever_its_name(tmp_path, pack):
    (tmp_path / "a.fits.gz").write_bytes(pack(CONTENT))
    read = read_survey_file(str(tmp_path / "a.fits.gz"))
    np.testing.assert_array_equal([read.flux, read.ivar], [STAR.flux, STAR.ivar])
    assert (read.obsid, read.ra, read.dec) == (STAR.obsid, STAR.ra, STAR.dec)
    assert read.rv == pytest.approx(STAR.rv, abs=1e-3)


@pytest.mark.parametrize(("dtype", "first"), [("f4", 0), ("f8", 158)])
def test_image_layout_is_placed_by_its_coefficients_and_masked(tmp_path, dtype, first):
    read = read_survey_file(image_file(tmp_path / "a.fits", dtype, first, Z=-9999, OBSID=-28762))
    masked = [*range(first), first + 1000, first + 1001]
    assert np.flatnonzero(read.ivar == 0).tolist() == masked
    np.testing.assert_array_equal(np.delete(read.flux, masked), np.delete(STAR.flux, masked))
    assert np.isnan(read.rv)
    assert read.obsid is None


def test_a_header_that_says_air_is_believed(tmp_path, model):
    air, vacuum = (image_file(tmp_path / f"{flag}.fits", VACUUM=flag) for flag in (False, True))
    rv = spectra.measure([air, vacuum], model)["rv"]
    assert rv[0] - rv[1] == pytest.approx(84, abs=5)


def test_the_user_s_word_outranks_even_lamost_s_own_file(tmp_path, model):
    file = image_file(tmp_path / "a.fits")
    with pytest.warns(DataWarning, match="declares vacuum"):
        shifted = spectra.measure(file, model, medium="air")
    assert shifted["rv"][0] - spectra.measure(file, model)["rv"][0] == pytest.approx(84, abs=5)
    assert spectra.read_spectra(file, fwhm=5)[0].fwhm[0] == 5


def test_an_option_that_applies_to_no_input_is_an_error(tmp_path, model):
    file = image_file(tmp_path / "a.fits")
    for source, options in (
        (file, {"columns": {"flux": "f"}}),
        (file, {"wavelength_unit": "nm"}),
        (STAR, {"fwhm": 2}),
    ):
        with pytest.raises(InputError, match="no effect"):
            spectra.measure(source, model, **options)


def test_sdss_takes_position_from_the_fibre_and_redshift_from_the_third_unit(tmp_path):
    pixels = {"flux": STAR.flux, "loglam": np.log10(LAMOST.wavelength).astype("f4"), "ivar": STAR.ivar}
    pixels["and_mask"] = (np.arange(len(LAMOST)) == 700).astype("i4")
    units = [
        fits.PrimaryHDU(header=fits.Header({"RA": 1.0, "PLUG_RA": 2.5, "PLUG_DEC": -3.0})),
        fits.BinTableHDU(np.rec.fromarrays(list(pixels.values()), names=list(pixels)), name="COADD"),
        fits.BinTableHDU(np.rec.fromarrays([["STAR"], [1e-4]], names=["CLASS", "Z"])),
    ]
    fits.HDUList(units).writeto(tmp_path / "a.fits")
    read = read_survey_file(str(tmp_path / "a.fits"))
    assert (read.ra, read.dec, round(read.rv)) == (2.5, -3.0, 30)
    assert np.flatnonzero(read.ivar == 0).tolist() == [700]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a FITS file"),
        (b"<html>Not found</html>", "not a FITS file"),
        (CONTENT[:40_000], "cut off"),
        (gzip.compress(CONTENT)[:-4], "cut off"),
        (gzip.compress(CONTENT)[:-8] + bytes(8), "damaged"),
    ],
    ids=["empty", "page", "short", "short gzip", "checksum"],
)
def test_a_damaged_file_is_one_flagged_row(tmp_path, model, content, cause):
    (tmp_path / "a.fits").write_bytes(content)
    (tmp_path / "b.fits").write_bytes(CONTENT)
    bad, good = spectra.measure(tmp_path, model).itertuples()
    assert (bad.flags, good.problem) == ("unreadable", "")
    assert cause in bad.problem
    assert np.isnan(bad.teff)
    assert np.isfinite(good.teff)


def test_scaled_columns_and_unsigned_masks_are_honoured(tmp_path):
    stored = np.round(STAR.flux / STAR.flux.max() * 3e4).astype("i2")
    marks = (np.arange(len(LAMOST)) == 700).astype("u2")
    columns = {"FLUX": [stored], "IVAR": [STAR.ivar], "ANDMASK": [marks], "ORMASK": [marks]}
    table = fits.table_to_hdu(Table(columns))
    table.header.update(TSCAL1=0.5, TZERO1=7.0)
    header = fits.Header({"COEFF0": LAMOST.log_start, "COEFF1": LAMOST.log_step})
    fits.HDUList([fits.PrimaryHDU(header=header), table]).writeto(tmp_path / "a.fits")
    read = read_survey_file(str(tmp_path / "a.fits"))
    assert np.flatnonzero(read.ivar == 0).tolist() == [700]
    np.testing.assert_allclose(read.flux, fits.getdata(tmp_path / "a.fits")["FLUX"][0] * (marks == 0))


def test_inflating_is_limited_and_a_large_plain_file_is_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(survey_files, "MAX_FITS_BYTES", 2**15)
    (tmp_path / "a.fits").write_bytes(gzip.compress(CONTENT + bytes(2**20)))
    fits.writeto(tmp_path / "b.fits", np.arange(9000.0), fits.Header({"CRVAL1": 4000, "CDELT1": 0.2}))
    packed, plain = spectra.read_spectra(tmp_path)
    assert ("beyond the limit" in packed.problem, plain.problem) == (True, "")


_LIVE_CARDS = [
    start
    for start in range(0, 20_000, 80)
    if CONTENT[start + 8] == ord("=") and CONTENT[start : start + 2] != b"SP"
]
_VALUES = (
    st.integers()
    | st.integers(-3, 6)
    | st.floats()
    | st.sampled_from(["'9999999999999E'", "'3A'", "'0E'", "F"])
)


@given(
    cards=st.dictionaries(st.sampled_from(_LIVE_CARDS), _VALUES, max_size=2),
    scribble=st.tuples(st.integers(0, len(CONTENT)), st.binary(max_size=400)),
)
@pytest.mark.filterwarnings("error", "ignore::heliaster.errors.DataWarning")
def test_any_damage_gives_a_row_and_no_traceback(tmp_path_factory, model, cards, scribble):
    content = io.BytesIO(CONTENT)
    for start, new in [
        scribble,
        *((start + 10, f"{value!s:70.70}".encode()) for start, value in cards.items()),
    ]:
        content.seek(start)
        content.write(new)
    path = tmp_path_factory.getbasetemp() / "damaged.fits"
    path.write_bytes(content.getvalue())
    row = spectra.measure([path, STAR], model).iloc[0]
    assert np.isfinite(row["teff"]) != (row["flags"] in ("unreadable", "empty"))


def test_every_real_layout_matches_astropy(data):
    paths = [path for path in (data / "spectra/native").glob("*/*") if path.parent.name != "mrs"]
    assert len(paths) == 38
    for path in paths:
        with fits.open(path) as units:
            header = units[0].header
            if path.parent.name == "sdss":
                flux, wavelength = units[1].data["flux"], 10 ** units[1].data["loglam"].astype(float)
            else:
                flux = units[1].data["FLUX"][0] if units[0].data is None else units[0].data[0]
                wavelength = 10 ** (header["COEFF0"] + header["COEFF1"] * np.arange(len(flux)))
            read = read_survey_file(str(path))
            good = read.ivar > 0
            expected = flux[np.searchsorted(wavelength, LAMOST.wavelength[good] - 0.3)]
            assert good.mean() > 0.7
            assert np.corrcoef(read.flux[good], expected)[0, 1] > 1 - 1e-6, path
