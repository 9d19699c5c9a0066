"""One spectrum from its parts: the arms of a spectrograph, or the orders of an echelle."""

from collections.abc import Sequence

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.wavelengths import MIN_PIXELS

_SAME_WAVELENGTH = 1e-6  # angstroms
_FEWEST_PIXELS_PER_PART = 50
_LEAST_ADVANCE = 0.1  # the share of its length by which a part must reach beyond the part before it
_FEWEST_ORDERS = 5
_BLAZE_NEIGHBOURS, _BLAZE_DEGREE = 3, 6
_BLAZED_EDGE = 0.75  # an order that still has its blaze is fainter than this at both ends


def are_parts(wavelengths: Sequence[np.ndarray]) -> bool:
    """Tell the arms or orders of one spectrum, each of which reaches further, from spectra side by side."""
    known = [part[part > 0] for part in wavelengths]
    spans = sorted((part.min(), part.max()) for part in known if len(part))
    if len(spans) < 2:
        return False
    starts, ends = np.array(spans).T
    lengths = ends - starts
    advances = np.minimum(np.diff(starts), np.diff(ends))
    return bool((advances > _LEAST_ADVANCE * np.minimum(lengths[:-1], lengths[1:])).all())


def rising_order(name: str, wavelength: np.ndarray) -> np.ndarray | slice:
    """Return the pixels to use, in order of wavelength. Where two parts overlap, each keeps its own half."""
    known = (wavelength > 0) & (wavelength < np.inf)
    if known.sum() < MIN_PIXELS:
        raise InputError(f"{name}: holds fewer than {MIN_PIXELS} wavelengths. Check that it is a spectrum.")
    if known.all() and (np.diff(wavelength) > _SAME_WAVELENGTH).all():
        return slice(None)
    order = np.flatnonzero(known)
    order = order[_outside_overlaps(wavelength[order])]
    order = order[np.argsort(wavelength[order], kind="stable")]
    if (np.diff(wavelength[order]) < _SAME_WAVELENGTH).any():
        raise InputError(f"{name}: a wavelength appears twice. Give one merged spectrum.")
    return order


def blaze(flux: np.ndarray) -> np.ndarray | None:
    """Return the blaze function of echelle orders (orders, pixels), or None if the orders have none left.

    The blaze is the arch that a grating gives to every order. Its shape changes slowly from order to order,
    and a star's lines do not repeat, so the median shape of the neighbouring orders leaves the lines in.
    """
    if len(flux) < _FEWEST_ORDERS or flux.shape[1] < _FEWEST_PIXELS_PER_PART:
        return None
    flux = np.nan_to_num(flux)
    peaks = np.quantile(flux, 0.9, axis=1, keepdims=True)
    shapes = np.divide(flux, peaks, out=np.zeros_like(flux), where=peaks > 0)
    tenth = flux.shape[1] // 10
    if max(np.median(shapes[:, :tenth]), np.median(shapes[:, -tenth:])) > _BLAZED_EDGE:
        return None
    place = np.linspace(-1, 1, flux.shape[1])
    arches = np.empty_like(flux)
    for order in range(len(flux)):
        neighbours = shapes[max(order - _BLAZE_NEIGHBOURS, 0) : order + _BLAZE_NEIGHBOURS + 1]
        arch = np.polynomial.Chebyshev.fit(place, np.median(neighbours, axis=0), _BLAZE_DEGREE)
        arches[order] = arch(place).clip(min=0.01)
    return arches * np.quantile(flux / arches, 0.8, axis=1, keepdims=True)


def _outside_overlaps(wavelength: np.ndarray) -> np.ndarray:
    """Mark the pixels to keep of parts that were laid end to end. A step backwards begins a new part."""
    steps = np.diff(wavelength)
    direction = np.sign(np.sign(steps).sum())
    breaks = np.flatnonzero(steps * direction <= 0) + 1
    if len(breaks) >= len(wavelength) / _FEWEST_PIXELS_PER_PART:
        return np.ones(len(wavelength), bool)
    parts = np.split(wavelength, breaks)
    if not are_parts(parts):
        return np.ones(len(wavelength), bool)
    starts = np.sort([part.min() for part in parts])
    ends = np.sort([part.max() for part in parts])
    cuts = (starts[1:] + ends[:-1]) / 2
    kept = [np.searchsorted(cuts, part) == np.searchsorted(starts, part.min()) for part in parts]
    return np.concatenate(kept)
