"""Compute the horizontal components of the potential (current-free) field from its vertical component."""

from collections.abc import Callable
from functools import lru_cache
from typing import TypeAlias

import numpy as np
from scipy import fft

Horizontal: TypeAlias = tuple[np.ndarray, np.ndarray]

_REACH_PIXELS = 10
_DEPTH_PIXELS = 0.001


def jsoc_potential(vertical: np.ndarray) -> Horizontal:
    """Compute the potential field (Bx, By) as JSOC's SHARP pipeline does, in the unit and shape of `vertical`.

    The pipeline treats each pixel as a monopole at a depth of 0.001 pixels, and cuts its Green's function off at ten
    pixels. The result is close to minus the gradient of `vertical`, and far weaker than the physical potential
    field. JSOC's values of TOTPOT, MEANPOT and SHRGT45 are computed from this field.
    """
    padded = tuple(fft.next_fast_len(length + 2 * _REACH_PIXELS, real=True) for length in vertical.shape)
    spectrum = fft.rfft2(np.nan_to_num(vertical), padded) * _monopole_spectrum(padded)
    scalar_potential = fft.irfft2(spectrum, padded)
    rows, columns = vertical.shape
    along_y, along_x = np.gradient(
        scalar_potential[_REACH_PIXELS - 1 :, _REACH_PIXELS - 1 :][:rows, :columns]
    )
    return -along_x, -along_y


@lru_cache(maxsize=4)
def _monopole_spectrum(shape: tuple[int, ...]) -> np.ndarray:
    """Return the Fourier transform of the Green's function. It is cached, as all records of a HARP have one shape."""
    offsets = np.arange(1 - _REACH_PIXELS, 1 + _REACH_PIXELS)
    return fft.rfft2(_DEPTH_PIXELS / np.sqrt(offsets[:, None] ** 2 + offsets**2 + _DEPTH_PIXELS**2), shape)


def physical_potential(vertical: np.ndarray) -> Horizontal:
    """Compute the potential field (Bx, By) by solving Laplace's equation above a plane.

    In Fourier space, (Bx, By) = -i (kx, ky) / |k| x Bz. Both components have the unit and shape of `vertical`.
    """
    rows, columns = vertical.shape
    # Empty margins keep the periodic copies of the region at a distance.
    padded = [fft.next_fast_len(2 * length, real=True) for length in vertical.shape]
    k_y, k_x = fft.fftfreq(padded[0])[:, None], fft.rfftfreq(padded[1])
    magnitude = np.hypot(k_x, k_y)
    magnitude[0, 0] = np.inf
    modes = -1j * fft.rfft2(np.nan_to_num(vertical), padded) / magnitude
    along_x, along_y = (fft.irfft2(k * modes, padded)[:rows, :columns] for k in (k_x, k_y))
    return along_x, along_y


POTENTIALS: dict[str, Callable[[np.ndarray], Horizontal]] = {
    "jsoc": jsoc_potential,
    "physical": physical_potential,
}
