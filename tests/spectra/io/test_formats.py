"""One simulated star, saved in the ways that instruments and people save spectra, reads the same."""

import gzip

import numpy as np
import pandas as pd
import pytest
from astropy import units
from astropy.io import fits
from astropy.table import Table
from scipy.ndimage import gaussian_filter1d

from heliaster import spectra
from heliaster.errors import DataWarning, InputError
from heliaster.spectra import Spectrum
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.resampling import on_grid

RANDOM = np.random.default_rng(0)
FINE = np.arange(3900, 7000, 0.1)
LINES = 1 - 0.7 * gaussian_filter1d(RANDOM.exponential(4, len(FINE)) * (RANDOM.random(len(FINE)) < 0.02), 8.5)
WAVE = np.arange(4000, 6800, 0.7)
LOG_WAVE = np.geomspace(4000, 6800, len(WAVE))
FLUX, LOG_FLUX = (500 * np.interp(wave, FINE, LINES) + 1e-3 * np.sin(wave) for wave in (WAVE, LOG_WAVE))
ERROR = np.full(len(WAVE), 10.0)
NOISY = FLUX + RANDOM.normal(0, ERROR)
MAGNITUDES = 40 - 2.5 * np.log10(FLUX.clip(min=1e-3) * WAVE**2)
LINEAR = {"CRVAL1": 4000.0, "CDELT1": 0.7, "CRPIX1": 1.0}
LOG_STEP = np.log10(LOG_WAVE[1] / LOG_WAVE[0])


def gridded(spectrum):
    return next(on_grid([spectrum], LAMOST))


def image(path, cards, data=FLUX, **extensions):
    more = [fits.ImageHDU(values, name=name) for name, values in extensions.items()]
    fits.HDUList([fits.PrimaryHDU(data, fits.Header(cards)), *more]).writeto(path)


def table(path, meta=None, **columns):
    Table(columns, meta=meta).write(path, format="votable" if path.suffix == ".vot" else None)


def text(path, header, *columns, **options):
    np.savetxt(path, np.column_stack(columns), header=header, **{"comments": ""} | options)


def orders(values):
    return np.array([values[start : start + 1600] for start in (0, 1200, 2400)])


def multispec(path, solution="0 {start} 0.7 1600 0. 1. 2.", trimmed=0):
    specs = " ".join(
        f'spec{n} = "{n} {n} {solution.format(start=wave[0], middle=wave.mean())}"'
        for n, wave in enumerate(orders(WAVE), 1)
    )
    line = f"wtype=multispec {specs}"
    cards = {"WCSDIM": 2, "CTYPE1": "MULTISPE", "CTYPE2": "MULTISPE", "WAT0_001": "system=multispec"}
    cards["WAT1_001"] = "wtype=multispec label=Wavelength units=angstroms"
    cards |= {f"WAT2_{n + 1:03}": line[start : start + 68] for n, start in enumerate(range(0, len(line), 68))}
    image(path, cards | {"LTV1": -trimmed}, orders(FLUX)[:, trimmed:])


def spelt(path, row, **marks):
    """Write each pixel as `row`, and then change its marks as another program would."""
    names = {"comma": ",", "point": ".", "e": "e"}
    rows = "\n".join(row.format(*pixel) for pixel in zip(WAVE, FLUX, strict=True))
    path.write_text(rows.translate({ord(names[name]): mark for name, mark in marks.items()}), "utf-8")


WITHOUT_NOISE = {
    "linear.fits": lambda path: image(path, LINEAR),
    "no extension": lambda path: image(path, LINEAR),
    "cd.fits": lambda path: image(path, {"CRVAL1": 4070.0, "CD1_1": 0.7, "CDELT1": 1.0, "CRPIX1": 101}),
    "nm.fits": lambda path: image(path, {"CRVAL1": 400.0, "CDELT1": 0.07, "CUNIT1": "nm"}, FLUX[None, None]),
    "microns.fits": lambda path: image(path, {"CRVAL1": 0.4, "CDELT1": 7e-5}),
    "falling.fits": lambda path: image(path, {"CRVAL1": WAVE[-1], "CDELT1": -0.7}, FLUX[::-1]),
    "column.fits": lambda path: image(path, {"CRVAL2": 4000.0, "CDELT2": 0.7}, FLUX[:, None]),
    "integers.fits": lambda path: image(path, LINEAR, (50 * FLUX).astype("i2")),
    "iraf log.fits": lambda path: image(
        path, {"CRVAL1": np.log10(4000), "CD1_1": LOG_STEP, "DC-FLAG": 1, "CUNIT1": "Angstroms"}, LOG_FLUX
    ),
    "natural log.fits": lambda path: image(
        path, {"CRVAL1": np.log(4000), "CDELT1": LOG_STEP * np.log(10)}, LOG_FLUX
    ),
    "wcs log.fits": lambda path: image(
        path,
        {
            "CTYPE1": "AWAV-LOG",
            "CUNIT1": "nm",
            "CRVAL1": 400.0,
            "CDELT1": 400 * LOG_STEP * np.log(10),
            "CRPIX1": 1,
        },
        LOG_FLUX,
    ),
    "wave extension.fits": lambda path: image(path, {}, WAVE=WAVE),
    "pair.fits": lambda path: image(path, {}, np.c_[WAVE, FLUX]),
    "multispec.fits": multispec,
    "trimmed.fits": lambda path: multispec(path, trimmed=5),
    "legendre.fits": lambda path: multispec(path, "2 0 0 1600 0. 1. 2. 1. 0. 2 2 1 1600 {middle} 559.65", 5),
    "magnitudes.csv": lambda path: text(path, "wave,ab_mag", WAVE, MAGNITUDES, delimiter=","),
    "unit mag.ecsv": lambda path: table(path, wave=WAVE, flux=MAGNITUDES * units.mag),
    "orders.fits": lambda path: table(path, WAVELENGTH=orders(WAVE)[::-1], FLUX=orders(FLUX)[::-1]),
    "hertz.ecsv": lambda path: table(
        path, spectral_axis=(WAVE * units.AA).to("THz", units.spectral()), flux=FLUX * WAVE**2 * units.Jy
    ),
    "two.dat": lambda path: text(path, "HD 1234, observed in 2020\n\n", WAVE, FLUX),
    "counted.txt": lambda path: text(path, "", np.arange(len(WAVE)), WAVE, FLUX, fmt="%d %f %f"),
    "unknown names.csv": lambda path: text(path, "x,HD1234", WAVE, FLUX, delimiter=","),
    "exposure third.txt": lambda path: text(path, "", WAVE, FLUX, np.full(len(WAVE), 1e6)),
    "zero errors.txt": lambda path: text(
        path, "waveobs\tflux\terr", WAVE / 10, FLUX, 0 * FLUX, delimiter="\t"
    ),
    "orders.txt": lambda path: text(path, "", orders(WAVE).ravel(), orders(FLUX).ravel()),
    "units row.csv": lambda path: text(path, "flux,wave\nerg/s,um", FLUX, WAVE / 1e4, delimiter=","),
    "comma.txt": lambda path: pd.DataFrame({"a": WAVE, "b": FLUX}).to_csv(
        path, sep=" ", decimal=",", header=False, index=False
    ),
    "thousands.csv": lambda path: spelt(path, '"{:,.2f}",{:.4f}'),
    "german.csv": lambda path: spelt(path, "{:,.2f};{:.4f}", comma=".", point=","),
    "french.csv": lambda path: spelt(path, "{:,.2f};{:.4f}", comma="\u202f", point=","),
    "swiss.tsv": lambda path: spelt(path, "{:,.2f}\t{:.4f}", comma="'"),
    "quoted commas.csv": lambda path: spelt(path, '"{:.2f}","{:.4f}"', point=","),
    "fortran.dat": lambda path: spelt(path, "{:15.6e}{:15.6e}", e="D"),
    "index.csv": lambda path: pd.DataFrame({"Wavelength [\u00c5]": WAVE, "Flux": FLUX}).to_csv(
        path, encoding="utf-16"
    ),
}
WITH_NOISE = {
    "extensions.fits": lambda path: image(path, LINEAR, NOISY, ERRS=ERROR, QUAL=np.zeros(len(WAVE), "i4")),
    "arms.fits": lambda path: image(
        path, {}, np.array([orders(part).ravel() for part in (WAVE, NOISY, ERROR)])
    ),
    "variance.fits": lambda path: image(path, LINEAR, NOISY, STAT=ERROR**2),
    "bands.fits": lambda path: image(
        path,
        LINEAR | {"BANDID1": "spectrum", "BANDID2": "background", "BANDID3": "sigma - background fit"},
        np.array([NOISY, 0 * NOISY, ERROR])[:, None],
    ),
    "eso.fits": lambda path: table(
        path, WAVE=[WAVE / 10] * units.nm, FLUX_REDUCED=[NOISY], ERR_REDUCED=[ERROR]
    ),
    "uves.fits": lambda path: table(
        path, WAVE=[WAVE], FLUX_REDUCED=[FLUX], ERR_REDUCED=[FLUX], FLUX=[NOISY], ERR=[ERROR]
    ),
    "units.vot": lambda path: table(
        path, wave=WAVE * units.AA, flux=NOISY * units.ct, error=ERROR / 1e3 * units.Unit(1e3 * units.ct)
    ),
    "variance.parquet": lambda path: pd.DataFrame(
        {"wave_nm": WAVE / 10, "flux": NOISY, "variance": ERROR**2}
    ).to_parquet(path),
    "three.txt": lambda path: text(path, "", WAVE, NOISY, ERROR),
    "three with ivar.txt.gz": lambda path: text(path, "", WAVE, NOISY, ERROR**-2),
    "three with variance.txt": lambda path: text(path, "", WAVE, NOISY, ERROR**2),
    "commented.txt": lambda path: text(
        path,
        "a star\nWave (nm)  Flux (erg/s/cm2/A)  sky  e_flux",
        WAVE / 10,
        NOISY,
        FLUX,
        ERROR,
        comments="# ",
    ),
}


@pytest.mark.parametrize("name", [*WITHOUT_NOISE, *WITH_NOISE])
def test_every_layout_gives_the_same_spectrum(tmp_path, name):
    (WITHOUT_NOISE | WITH_NOISE)[name](tmp_path / name)
    (read,) = map(gridded, spectra.read_spectra(tmp_path / name, medium="air", fwhm=2))
    given = (NOISY, ERROR**-2) if name in WITH_NOISE else (FLUX,)
    expected, inside = (
        gridded(Spectrum.from_arrays(WAVE, *given, medium="air", fwhm=2)),
        LAMOST.pixels_between(4010, 6790),
    )
    assert read.problem == ""
    np.testing.assert_allclose(read.flux[inside], expected.flux[inside], atol=0.01)
    assert np.median(read.ivar[inside] / expected.ivar[inside]) == pytest.approx(
        1, rel=0.01 if name in WITH_NOISE else 0.6
    )


@pytest.mark.parametrize(
    ("name", "save", "medium"),
    [
        ("a.fits", lambda path: image(path, LINEAR | {"CTYPE1": "AWAV"}), "air"),
        ("a.fits", lambda path: image(path, LINEAR | {"CTYPE1": "WAVE"}), "vacuum"),
        ("a.fits", lambda path: image(path, LINEAR | {"CTYPE1": "WAVE", "VACUUM": False}), "air"),
        ("a.fits", lambda path: image(path, LINEAR | {"AIRORVAC": "vac"}), "vacuum"),
        ("a.fits", lambda path: table(path, {"TUCD1": "em.wl;obs.atmos"}, WAVE=WAVE, FLUX=FLUX), "air"),
        ("a.ecsv", lambda path: table(path, {"medium": "vacuum"}, wave=WAVE, flux=FLUX), "vacuum"),
        (
            "a.csv",
            lambda path: text(path, '"Wavelength (nm, air)",flux', WAVE / 10, FLUX, delimiter=","),
            "air",
        ),
        ("a.txt", lambda path: text(path, "wave_vac flux", WAVE, FLUX), "vacuum"),
    ],
)
def test_the_option_comes_first_and_then_a_declared_medium(tmp_path, name, save, medium):
    save(tmp_path / name)
    for option in (None, "air", "vacuum"):
        (read,) = spectra.read_spectra(tmp_path / name, medium=option)
        expected = Spectrum.from_arrays(WAVE, FLUX, medium=option or medium)
        np.testing.assert_allclose(read.wavelength, expected.wavelength)
        assert read.rv_floor == 0


@pytest.mark.parametrize("name", ["wave_repaired", "wave_cavac", "wave (not air)"])
def test_nothing_is_read_from_a_part_of_a_name_or_from_prose(tmp_path, name):
    text(tmp_path / "a.csv", f"{name},flux_hzcorr", WAVE, FLUX, delimiter=",")
    (read,) = spectra.read_spectra(tmp_path, columns={"wavelength": name, "flux": "flux_hzcorr"})
    assert read.rv_floor == 83
    np.testing.assert_allclose(read.flux, FLUX / np.abs(FLUX).mean(), rtol=1e-5)


def test_a_stated_unit_outranks_the_file_s(tmp_path):
    table(tmp_path / "a.ecsv", wave=WAVE * units.nm, flux=FLUX)
    (read,) = spectra.read_spectra(tmp_path, medium="vacuum", wavelength_unit="angstrom")
    np.testing.assert_allclose(read.wavelength, WAVE)


def test_echelle_orders_are_joined_across_overlaps_and_gaps_without_their_blaze(tmp_path):
    pixels = np.cumsum([0, *[150] * 12, *[220] * 8])[:, None] + np.arange(200)
    arch = 1 - 0.7 * np.linspace(-1, 1, 200) ** 2
    table(tmp_path / "a.fits", wave=WAVE[pixels], flux=FLUX[pixels] * arch)
    (read,) = spectra.read_spectra(tmp_path, medium="vacuum")
    covered = np.unique(pixels)
    np.testing.assert_allclose(read.wavelength, WAVE[covered])
    assert np.std(read.flux / (FLUX[covered] / FLUX.mean())) < 0.04


def test_a_folder_gives_its_text_spectra_too_and_counts_what_is_none(tmp_path):
    image(tmp_path / "a.fits", LINEAR)
    text(tmp_path / "b.txt", "", WAVE, FLUX)
    (tmp_path / "labels.csv").write_text("filename,teff\na.fits,5000\n")
    (tmp_path / "notes.txt").write_text("Clouds all night.\n")
    with pytest.warns(DataWarning, match=r"1 of the tables.*notes.txt"):
        read = spectra.read_spectra(tmp_path)
    assert [one.file[-5:] for one in read] == [".fits", "b.txt"]


def test_no_kind_of_bad_file_ends_a_batch(tmp_path, monkeypatch):
    image(tmp_path / "a.fits", LINEAR)
    pd.DataFrame({"wave": [WAVE], "sky": [FLUX]}).to_parquet(tmp_path / "b.parquet")
    text(tmp_path / "c.txt", "", WAVE, FLUX)
    monkeypatch.setattr("heliaster.spectra.io.sources.read_fits", lambda *_: 1 / 0)
    assert [one.flag for one in spectra.read_spectra(tmp_path)] == ["unreadable", "unreadable", ""]


def test_an_unstated_medium_is_said_and_puts_the_velocity_in_doubt(tmp_path, model):
    image(tmp_path / "a.fits", LINEAR | {"CTYPE1": "WAVELENGTH"})
    assert spectra.read_spectra(tmp_path)[0].rv_floor == 83
    with pytest.warns(DataWarning, match="taken to be in air"):
        spectra.measure(tmp_path, model, fwhm=2)


def test_a_file_gives_its_position_velocity_and_resolution(tmp_path):
    cards = {"RA": "01:00:00.0", "DEC": "-00:30:00", "SPEC_RES": 1000.0}
    table(tmp_path / "a.fits", cards, wave=WAVE, flux=FLUX, rv=np.full(len(WAVE), -42e3) * units.m / units.s)
    (read,) = spectra.read_spectra(tmp_path)
    assert (read.ra, read.dec, read.rv) == (15, -0.5, -42)
    np.testing.assert_allclose(read.fwhm, WAVE / 1000)
    np.testing.assert_allclose(spectra.read_spectra(tmp_path, fwhm=2)[0].fwhm, 2)


def test_spectra_side_by_side_get_a_row_each_and_can_be_read_again(tmp_path):
    table(tmp_path / "a.fits", wave=[WAVE, WAVE + 1], flux=[FLUX, NOISY], rv=[5, 6], quality=[1, 1])
    first, second = spectra.read_spectra(tmp_path)
    assert [first.file[-8:], second.file[-8:]] == ["a.fits#1", "a.fits#2"]
    assert (first.rv, second.rv, second.ivar.any()) == (5, 6, True)
    (again,) = spectra.read_spectra(tmp_path, files=[second.file])
    np.testing.assert_array_equal(again.flux, second.flux)


def test_the_early_sdss_image_is_not_taken_for_lamost_s(tmp_path):
    cards = {"TELESCOP": "SDSS 2.5-M", "FIBERID": 1, "BUNIT": "1.0E-17 erg/cm/s/Ang", "NAME": "a"}
    cards |= {"COEFF0": np.log10(4000), "COEFF1": LOG_STEP, "CRVAL1": np.log10(4000), "CD1_1": LOG_STEP}
    cards |= {
        "CRPIX1": 1,
        "DC-FLAG": 1,
        "ARRAY1": "SPECTRUM",
        "ARRAY3": "ERROR",
        "CTYPE1": "LINEAR",
        "WAT1_001": "wtype=linear label=Wavelength units=Angstroms",
    }
    image(
        tmp_path / "spSpec-51602-0266-001.fit",
        cards,
        np.array([LOG_FLUX, LOG_FLUX - 500, ERROR, 0 * ERROR, 0 * ERROR]),
    )
    (read,) = spectra.read_spectra(tmp_path, fwhm=2)
    expected = Spectrum.from_arrays(LOG_WAVE, LOG_FLUX, ERROR**-2, medium="vacuum", fwhm=2)
    np.testing.assert_allclose([read.flux, read.ivar], [expected.flux, expected.ivar], rtol=1e-3)


@pytest.mark.parametrize(
    ("name", "save", "cause"),
    [
        ("a.fits", lambda path: image(path, {}), "no wavelength axis"),
        ("a.fits", lambda path: image(path, LINEAR, np.ones((30, 400))), "an image of 30 by 400 pixels"),
        ("a.fits", lambda path: image(path, {}, None), "holds no data"),
        (
            "a.fits",
            lambda path: table(path, time=WAVE, flux=FLUX),
            "no columns wavelength and flux, only time, flux",
        ),
        (
            "a.fits",
            lambda path: image(path, {"CRVAL1": 15000.0, "CDELT1": 0.5}),
            "from 15,004 to 17,005 angstroms",
        ),
        ("a.ecsv", lambda path: table(path, wave=WAVE * units.nm, flux=FLUX), "outside the model's"),
        ("a.txt", lambda path: text(path, "", WAVE / 3, FLUX), "unit is unclear. Give `wavelength_unit=`"),
        ("a.txt", lambda path: text(path, "", WAVE, MAGNITUDES), "point upwards, as they do in magnitudes"),
        ("a.txt", lambda path: text(path, "wave sky star", WAVE, FLUX, FLUX), "none is named flux"),
        ("a.fits", lambda path: multispec(path, "2 0 0 1600 0. 1. 2. 1. 0. 3 1 1 1600 1 2"), "is a spline"),
        (
            "a.txt",
            lambda path: text(path, "", WAVE, FLUX, FLUX, FLUX),
            "has 4 columns, and none is named wavelength",
        ),
        ("a.txt", lambda path: text(path, "", np.tile(WAVE, 2), np.tile(FLUX, 2)), "appears twice"),
        ("a.txt", lambda path: path.write_text("a letter\n"), "no header line"),
    ],
)
def test_a_refusal_gives_the_true_cause(tmp_path, model, name, save, cause):
    save(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        spectra.measure(tmp_path / name, model)


def test_only_a_file_that_is_cut_off_is_called_so(tmp_path):
    image(tmp_path / "a.fits", LINEAR)
    (tmp_path / "b.fits.gz").write_bytes(gzip.compress((tmp_path / "a.fits").read_bytes()[:9000]))
    assert ["cut off" in one.problem for one in spectra.read_spectra(tmp_path)] == [False, True]


def test_files_and_folders_given_twice_count_once(tmp_path, monkeypatch):
    (tmp_path / "d/e").mkdir(parents=True)
    for name in ("d/a.txt", "d/b.txt", "d/e/a.txt"):
        text(tmp_path / name, "", WAVE, FLUX)
    monkeypatch.chdir(tmp_path)
    read = spectra.read_spectra(["d/b.txt", "d/e", "d", tmp_path / "d", "d/e/../a.txt"], fwhm=2)
    assert [one.file for one in read] == ["d/b.txt", "d/e/a.txt", "d/a.txt"]


@pytest.mark.parametrize(
    ("name", "save", "columns"),
    [
        ("a.txt", lambda path: text(path, "", ERROR, FLUX, NOISY, WAVE), ("4", "3", "1")),
        ("a.txt", lambda path: text(path, "w flux Fixed dF", WAVE, FLUX, NOISY, ERROR), ("w", "fixed", "dF")),
        (
            "a.fits",
            lambda path: table(path, w=WAVE, flux=FLUX, f2=NOISY, ivar=FLUX, e=ERROR),
            ("w", "f2", "e"),
        ),
    ],
)
def test_the_user_s_choice_of_columns_settles_any_case(tmp_path, name, save, columns):
    save(tmp_path / name)
    chosen = dict(zip(("wavelength", "flux", "flux_err"), columns, strict=True))
    (read,) = spectra.read_spectra(tmp_path / name, fwhm=2, columns=chosen)
    expected = Spectrum.from_arrays(WAVE, NOISY, ERROR**-2, fwhm=2)
    np.testing.assert_allclose([read.flux, read.ivar], [expected.flux, expected.ivar], rtol=1e-5)
    assert (
        "names none of the file's columns"
        in spectra.read_spectra(tmp_path / name, columns=chosen | {"flux": "typo"})[0].problem
    )
