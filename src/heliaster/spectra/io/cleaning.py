"""Find the bad pixels of a spectrum, rescale its flux, and give each good pixel an inverse variance."""

from typing import Any

import numpy as np

from heliaster.spectra.io import estimation

_MIN_END_PADDING_PIXELS = 3
_MIN_INNER_PADDING_PIXELS = 10
_MIN_INNER_PADDING_ANGSTROMS = 10.0


def cleaned(wavelength: np.ndarray, flux: Any, ivar: Any, mask: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the flux and its inverse variance as float32 (spectra, pixels), with both set to zero at bad pixels.

    Each spectrum is divided by its mean absolute flux. A pixel is bad if it is masked, not finite, part of the
    padding, or has no positive inverse variance.

    `wavelength` is (pixels,), in angstroms. `flux`, `ivar` and `mask` are (spectra, pixels), and may be masked arrays.
    If `ivar` is None, the noise is estimated from the flux, and a flux of exactly zero counts as a gap.
    """
    good = ~np.ma.getmaskarray(flux)
    flux = np.asarray(flux, np.result_type(flux, np.float32))
    absolute_flux = np.abs(flux)
    # This test rejects NaN, infinity, and values so large that their sum would overflow.
    good &= absolute_flux < (1e100 if flux.dtype == np.float64 else 1e33)
    if ivar is None:
        good &= absolute_flux > 0
    else:
        ivar = np.ma.filled(ivar.astype(float), 0)
        good &= (ivar > 0) & (ivar < np.inf)
    if mask is not None:
        good &= ~(np.abs(np.ma.filled(mask, 0).astype(np.float32)) > 0)
    repeats = (flux[:, 1:] == flux[:, :-1]) & good[:, 1:]
    for row in np.flatnonzero(repeats.any(axis=1)):
        good[row] &= ~padding(wavelength, flux[row])
    absolute_flux[~good] = 0
    # Physical units such as 1e-17 erg would overflow float32 once squared and inverted.
    good_count = good.sum(axis=1, keepdims=True).astype(absolute_flux.dtype)
    scale = absolute_flux.sum(axis=1, keepdims=True) / good_count
    scale[~(scale > 0)] = 1
    flux = (flux / scale).astype(np.float32, copy=False)
    if ivar is None:
        ivar = 1 / np.square(estimation.noise(bridged(wavelength, flux, good)))
    else:
        ivar = (ivar * scale * scale).clip(max=1e30).astype(np.float32)
    flux[~good] = ivar[~good] = 0
    return flux, ivar


def padding(wavelength: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """Return a mask (pixels,) of the padding: the runs of one constant value that fill a spectrum's ends and gaps.

    Rounded flux also repeats a value by chance. So a run counts as padding only if it lies at an end of the
    spectrum, is long, or has a value far below the flux, such as -9999 or 0.0001.
    """
    starts = np.flatnonzero(np.r_[True, flux[1:] != flux[:-1]])
    lengths = np.diff(starts, append=len(flux))
    lasts = starts + lengths - 1
    widths = np.abs(wavelength[lasts] - wavelength[starts])
    touches_end = (starts == 0) | (lasts == len(flux) - 1)
    at_an_end = touches_end & (lengths >= _MIN_END_PADDING_PIXELS)
    long = (lengths >= _MIN_INNER_PADDING_PIXELS) & (widths >= _MIN_INNER_PADDING_ANGSTROMS)
    # The brightest of 16 evenly spaced pixels is a quick measure of the flux level.
    level = np.fmax.reduce(flux[:: len(flux) // 16 + 1])
    far_below = (lengths > 1) & (flux[starts] < 1e-3 * level)
    return np.repeat(at_an_end | long | far_below, lengths)


def bridged(wavelength: np.ndarray, flux: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Return the flux (spectra, pixels), interpolated linearly across every pixel that is not `good`."""
    incomplete = np.flatnonzero(~good.all(axis=1))
    if len(incomplete):
        flux = flux.copy()
    for row in incomplete:
        kept, bad = good[row], ~good[row]
        flux[row, bad] = np.interp(wavelength[bad], wavelength[kept], flux[row, kept]) if kept.any() else 0
    return flux
