"""Simulated spectra in LAMOST's file format, for tests, examples and timing. Their lines follow no real physics."""

import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.files import write_bytes
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.tables import write_table

_HYDROGEN = (3971.2, 4102.9, 4341.7, 4862.7, 6564.6)
_CALCIUM = (3934.8, 3969.6)
_MAGNESIUM_AND_SODIUM = (5168.8, 5174.1, 5185.0, 5891.6, 5897.6)
_IRON = (4046.9, 4227.9, 4272.9, 4309.1, 4326.9, 4384.8, 4406.0, 4416.4, 4958.9, 5271.0, 5329.5, 6496.8)
_HEADER_CARDS = 130  # as in the survey's files, so that timings are fair


def simulate(count: int, seed: int = 0) -> tuple[list[Spectrum], pd.DataFrame]:
    """Return `count` noisy simulated spectra and a table of their labels. Every tenth is a star's second visit."""
    generator = np.random.default_rng(seed)
    star = np.arange(count) - (np.arange(count) % 10 == 9)
    ranges = {"teff": (4500, 7500), "logg": (2, 4.8), "feh": (-1.5, 0.4), "ra": (0, 360), "dec": (-5, 60)}
    labels = pd.DataFrame(
        {name: generator.uniform(*ends, count)[star].round(3) for name, ends in ranges.items()}
    )
    labels.insert(0, "obsid", 1_000_000 * seed + np.arange(count) + 1)
    labels.insert(0, "filename", [f"simulated-{obsid:06}.fits" for obsid in labels["obsid"]])
    spectra = []
    for row in labels.itertuples():
        rv, snr = generator.normal(0, 60), generator.uniform(20, 150)
        flux = _flux(LAMOST.wavelength / (1 + rv / LIGHT_KM_S), row.teff, row.logg, row.feh)
        flux += generator.normal(0, 1 / snr, len(LAMOST))
        details = {"file": row.filename, "obsid": row.obsid, "ra": row.ra, "dec": row.dec, "rv": rv}
        spectra.append(Spectrum.from_lamost(flux, np.full(len(LAMOST), snr**2), **details))
    return spectra, labels


def write_simulated_survey(folder: Path, count: int, seed: int = 0) -> None:
    """Write `count` simulated spectra into `folder` as .fits.gz files, with their labels in labels.csv."""
    spectra, labels = simulate(count, seed)
    for spectrum in spectra:
        write_bytes(folder / f"{spectrum.file}.gz", gzip.compress(lamost_file(spectrum), 1, mtime=0))
    write_table(labels, folder / "labels.csv")


def lamost_file(spectrum: Spectrum) -> bytes:
    """Return the bytes of a FITS file that holds the spectrum in the table layout of LAMOST DR9 and later."""
    from astropy.io import fits

    cards = {"DATA_V": "SIMULATED", "OBSID": spectrum.obsid, "RA": spectrum.ra, "DEC": spectrum.dec}
    cards |= {"COEFF0": LAMOST.log_start, "COEFF1": LAMOST.log_step, "Z": round(spectrum.rv / LIGHT_KM_S, 9)}
    header = fits.Header.fromstring("".join(f"{f'SPARE{n:03}= {n}':80}" for n in range(_HEADER_CARDS)))
    header.update(cards)
    unmasked = np.zeros(len(LAMOST))
    arrays = {"FLUX": spectrum.flux, "IVAR": spectrum.ivar, "WAVELENGTH": LAMOST.wavelength}
    arrays |= {"ANDMASK": unmasked, "ORMASK": unmasked}
    columns = [fits.Column(name, f"{len(LAMOST)}E", array=values[None]) for name, values in arrays.items()]
    buffer = io.BytesIO()
    fits.HDUList(
        [fits.PrimaryHDU(header=header), fits.BinTableHDU.from_columns(columns, name="COADD")]
    ).writeto(buffer)
    return buffer.getvalue()


def _flux(wavelength: np.ndarray, teff: float, logg: float, feh: float) -> np.ndarray:
    """Return a toy spectrum: a power law times Lorentzian lines whose depths and widths depend on the labels."""
    relative_teff, metals = teff / 5800, 10 ** (feh / 2)

    def lines(centres: tuple[float, ...], strength: float, width: float) -> np.ndarray:
        return strength * (1 / (1 + ((wavelength[:, None] - centres) / width) ** 2)).sum(axis=1)

    opacity = (
        lines(_HYDROGEN, 0.5 * relative_teff**2, 2.5 * relative_teff**3)
        + lines(_CALCIUM, 1.5 * metals / relative_teff, 6 / relative_teff**2)
        + lines(_MAGNESIUM_AND_SODIUM, 0.08 * logg * metals / relative_teff**3, 2)
        + lines(_IRON, 0.35 * metals / relative_teff**3, 1.8)
    )
    return (wavelength / 5500) ** (2 - 3 * relative_teff) * np.exp(-opacity)
