"""Join the parts of one spectrum, which are the arms of a spectrograph or the orders of an echelle."""

from collections.abc import Sequence

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.wavelengths import check_enough_wavelengths

_SAME_WAVELENGTH = 1e-6  # angstroms
_MIN_PIXELS_PER_PART = 50
_MIN_ADVANCE = (
    0.1  # each part must extend beyond the previous part by this fraction of the shorter one's length
)
_MIN_ORDERS = 5
_BLAZE_NEIGHBOURS, _BLAZE_DEGREE = 3, 6
_BLAZED_EDGE = 0.75  # both ends of an order with an uncorrected blaze are below this fraction of its peak


def are_parts(wavelengths: Sequence[np.ndarray]) -> bool:
    """Tell whether these wavelength arrays are the arms or orders of one spectrum, rather than separate spectra.

    Arms and orders each start and end at a longer wavelength than the one before.
    """
    known = [part[part > 0] for part in wavelengths]
    spans = sorted((part.min(), part.max()) for part in known if len(part))
    if len(spans) < 2:
        return False
    starts, ends = np.array(spans).T
    lengths = ends - starts
    advances = np.minimum(np.diff(starts), np.diff(ends))
    return bool((advances > _MIN_ADVANCE * np.minimum(lengths[:-1], lengths[1:])).all())


def rising_order(name: str, wavelength: np.ndarray) -> np.ndarray | slice:
    """Return the indices of the pixels to use, sorted by wavelength. `name` is the spectrum's name in messages.

    Two overlapping arms or orders are both cut in the middle of their overlap.
    """
    known = (wavelength > 0) & (wavelength < np.inf)
    check_enough_wavelengths(name, int(known.sum()))
    if known.all() and (np.diff(wavelength) > _SAME_WAVELENGTH).all():
        return slice(None)
    order = np.flatnonzero(known)
    order = order[_outside_overlaps(wavelength[order])]
    order = order[np.argsort(wavelength[order], kind="stable")]
    if (np.diff(wavelength[order]) < _SAME_WAVELENGTH).any():
        raise InputError(
            f"{name}: the same wavelength appears twice, so the data may hold several exposures. Merge them into "
            "one spectrum, or save each in a file of its own."
        )
    return order


def blaze(flux: np.ndarray) -> np.ndarray | None:
    """Estimate the blaze function of echelle orders, or return None if the blaze has already been removed.

    The blaze function is the arch-shaped response that a grating gives to every order. Its shape changes slowly from
    order to order, while a star's lines do not repeat. So a polynomial that is fitted to the median of neighbouring
    orders follows the blaze and not the lines. `flux` and the result are (orders, pixels).
    """
    if len(flux) < _MIN_ORDERS or flux.shape[1] < _MIN_PIXELS_PER_PART:
        return None
    flux = np.nan_to_num(flux)
    peaks = np.quantile(flux, 0.9, axis=1, keepdims=True)
    shapes = np.divide(flux, peaks, out=np.zeros_like(flux), where=peaks > 0)
    tenth = flux.shape[1] // 10
    if max(np.median(shapes[:, :tenth]), np.median(shapes[:, -tenth:])) > _BLAZED_EDGE:
        return None
    position = np.linspace(-1, 1, flux.shape[1])
    arches = np.empty_like(flux)
    for order in range(len(flux)):
        neighbours = shapes[max(order - _BLAZE_NEIGHBOURS, 0) : order + _BLAZE_NEIGHBOURS + 1]
        arch = np.polynomial.Chebyshev.fit(position, np.median(neighbours, axis=0), _BLAZE_DEGREE)
        arches[order] = arch(position).clip(min=0.01)
    return arches * np.quantile(flux / arches, 0.8, axis=1, keepdims=True)


def _outside_overlaps(wavelength: np.ndarray) -> np.ndarray:
    """Return a mask of the pixels to keep, where overlapping arms or orders are stored one after another.

    A step back in wavelength marks the start of a new arm or order.
    """
    steps = np.diff(wavelength)
    direction = np.sign(np.sign(steps).sum())
    breaks = np.flatnonzero(steps * direction <= 0) + 1
    if len(breaks) >= len(wavelength) / _MIN_PIXELS_PER_PART:
        return np.ones(len(wavelength), bool)
    parts = np.split(wavelength, breaks)
    if not are_parts(parts):
        return np.ones(len(wavelength), bool)
    starts = np.sort([part.min() for part in parts])
    ends = np.sort([part.max() for part in parts])
    cuts = (starts[1:] + ends[:-1]) / 2
    kept = [np.searchsorted(cuts, part) == np.searchsorted(starts, part.min()) for part in parts]
    return np.concatenate(kept)
