"""Compute the wavelengths of a spectrum in IRAF's multispec format, as IRAF's manual page `specwcs` defines them."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, legendre

from heliaster.errors import InputError

_CARD_WIDTH = 68
_LINEAR, _LOGARITHMIC, _NONLINEAR = 0, 1, 2
_POLYNOMIALS = {1: chebyshev.chebval, 2: legendre.legval}


def axis_unit(cards: Mapping[str, Any]) -> str:
    """Return the unit of the first axis from IRAF's WAT header cards, or "" if the cards give no unit."""
    found = re.search(r"\bunits=(\w+)", _attributes(cards, 1))
    return found[1] if found else ""


def multispec_wavelengths(file: str, cards: Mapping[str, Any], shape: tuple[int, ...]) -> np.ndarray:
    """Return each pixel's wavelength in the file's own unit, for an image of `shape` (pixels,) or (orders, pixels)."""
    solutions = re.findall(r'spec\d+ *= *"([^"]*)"', _attributes(cards, 2))
    orders = shape[0] if len(shape) == 2 else 1
    if len(solutions) != orders:
        raise InputError(
            f"{file}: the image has {orders} orders, but its IRAF header has {len(solutions)} wavelength solutions. "
            "Each order needs one solution, so calibrate the wavelengths again."
        )
    # The solutions count the pixels of the original image, before any were trimmed or binned.
    pixels = (np.arange(1, shape[-1] + 1) - cards.get("LTV1", 0)) / cards.get("LTM1_1", 1)
    numbers = (np.array(solution.upper().replace("D", "E").split(), float) for solution in solutions)
    return np.array([_wavelengths(file, solution, pixels) for solution in numbers]).reshape(shape)


def _attributes(cards: Mapping[str, Any], axis: int) -> str:
    """Join the text of an axis's WAT cards.

    Each card is padded to its full width, because FITS drops trailing spaces that may separate two numbers.
    """
    keys = sorted(key for key in cards if key.startswith(f"WAT{axis}_"))
    return "".join(str(cards[key]).ljust(_CARD_WIDTH) for key in keys)


def _wavelengths(file: str, solution: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Evaluate one order's wavelength solution at `pixels`, which are counted from 1."""
    _, _, kind, start, step, _, redshift, _, _ = solution[:9]
    if kind == _LINEAR:
        observed = start + step * (pixels - 1)
    elif kind == _LOGARITHMIC:
        observed = 10 ** (start + step * (pixels - 1))
    elif kind == _NONLINEAR:
        observed = _sum_of_polynomials(file, solution[9:], pixels)
    else:
        raise InputError(
            f"{file}: the spectrum has no wavelength calibration. Calibrate the spectrum with the IRAF task dispcor."
        )
    return observed / (1 + redshift)


def _sum_of_polynomials(file: str, numbers: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Evaluate a non-linear wavelength solution, which is a weighted sum of Chebyshev or Legendre polynomials."""
    total = np.zeros(len(pixels))
    while len(numbers):
        weight, offset, function, count, first_pixel, last_pixel = numbers[:6]
        if function not in _POLYNOMIALS:
            raise InputError(
                f"{file}: the wavelength solution is a spline or a list of wavelengths, but Heliaster reads only "
                "linear and polynomial solutions. Resample the spectrum to linear steps with the IRAF task dispcor."
            )
        coefficients, numbers = np.split(numbers[6:], [int(count)])
        scaled = (2 * pixels - first_pixel - last_pixel) / (last_pixel - first_pixel)
        total += weight * (offset + _POLYNOMIALS[int(function)](scaled, coefficients))
    return total
