"""Which pixels of a spectrum hold flux, and how noisy each is."""

from typing import Any

import numpy as np

from heliaster.spectra.io import estimation

_SHORTEST_END_PADDING = 3  # pixels
_SHORTEST_INNER_PADDING = 10, 10.0  # pixels, and angstroms


def cleaned(wavelength: np.ndarray, flux: Any, ivar: Any, mask: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return float32 flux of about unit size and its inverse variance, both zero at bad pixels.

    `flux`, `ivar` and `mask` are (spectra, pixels), and may be masked arrays. Without `ivar`, the noise is
    estimated from the flux, and a flux of exactly zero marks a gap.
    """
    good = ~np.ma.getmaskarray(flux)
    flux = np.asarray(flux, np.result_type(flux, np.float32))
    size = np.abs(flux)
    good &= size < (1e100 if flux.dtype == np.float64 else 1e33)
    if ivar is None:
        good &= size > 0
    else:
        ivar = np.ma.filled(ivar.astype(float), 0)
        good &= (ivar > 0) & (ivar < np.inf)
    if mask is not None:
        good &= ~(np.abs(np.ma.filled(mask, 0).astype(np.float32)) > 0)
    repeats = (flux[:, 1:] == flux[:, :-1]) & good[:, 1:]
    for row in np.flatnonzero(repeats.any(axis=1)):
        good[row] &= ~padding(wavelength, flux[row])
    size[~good] = 0
    # Physical units such as 1e-17 erg would overflow float32 once squared and inverted.
    unit = size.sum(axis=1, keepdims=True) / good.sum(axis=1, keepdims=True).astype(size.dtype)
    unit[~(unit > 0)] = 1
    flux = (flux / unit).astype(np.float32, copy=False)
    if ivar is None:
        ivar = 1 / np.square(estimation.noise(bridged(wavelength, flux, good)))
    else:
        ivar = (ivar * unit * unit).clip(max=1e30).astype(np.float32)
    flux[~good] = ivar[~good] = 0
    return flux, ivar


def padding(wavelength: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """Mark the runs of one constant value with which programs fill the ends and gaps of a spectrum, (pixels,).

    Rounded flux repeats a value by chance too. So a run counts only if it lies at an end, is long, or holds
    a value such as -9999 or 0.0001 that is far below the flux.
    """
    starts = np.flatnonzero(np.r_[True, flux[1:] != flux[:-1]])
    lengths = np.diff(starts, append=len(flux))
    lasts = starts + lengths - 1
    at_an_end = ((starts == 0) | (lasts == len(flux) - 1)) & (lengths >= _SHORTEST_END_PADDING)
    fewest_pixels, fewest_angstroms = _SHORTEST_INNER_PADDING
    long = (lengths >= fewest_pixels) & (np.abs(wavelength[lasts] - wavelength[starts]) >= fewest_angstroms)
    level = np.fmax.reduce(flux[:: len(flux) // 16 + 1])
    far_below = (lengths > 1) & (flux[starts] < 1e-3 * level)
    return np.repeat(at_an_end | long | far_below, lengths)


def bridged(wavelength: np.ndarray, flux: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Return flux (spectra, pixels) in which a straight line replaces the pixels that are not `good`."""
    incomplete = np.flatnonzero(~good.all(axis=1))
    if len(incomplete):
        flux = flux.copy()
    for row in incomplete:
        kept, bad = good[row], ~good[row]
        flux[row, bad] = np.interp(wavelength[bad], wavelength[kept], flux[row, kept]) if kept.any() else 0
    return flux
