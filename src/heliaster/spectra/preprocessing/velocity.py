"""Radial velocities: the file's own where it has one, otherwise by cross-correlation with templates."""

from collections.abc import Sequence
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from heliaster.spectra.io import grid
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.preprocessing.continuum import normalise

TEMPLATES = Path(__file__).parents[1] / "data" / "velocity_templates.npy"
FASTEST_STAR_KM_S = 1500
_SHIFTS = np.arange(-14, 15)  # pixels of 69 km/s


def velocities(spectra: Sequence[Spectrum]) -> tuple[np.ndarray, np.ndarray]:
    """Return heliocentric km/s, and a mask of those that were measured here.

    A redshift that no star of the Galaxy has is not used.
    """
    speeds = np.array([spectrum.rv for spectrum in spectra], dtype=float)
    unknown = ~(np.abs(speeds) <= FASTEST_STAR_KM_S)
    if unknown.any():
        speeds[unknown] = _cross_correlate(list(compress(spectra, unknown)))
    return speeds, unknown


def _cross_correlate(spectra: Sequence[Spectrum]) -> np.ndarray:
    """Return the velocity at which the best template, at its best strength, lowers chi-squared the most."""
    flux, templates, rows = normalise(spectra, np.zeros(len(spectra))), _shifted(), np.arange(len(spectra))
    flat = templates.reshape(-1, templates.shape[-1])
    # Spikes are far more common than emission flux.
    overlap = (flux.ivar * np.minimum(flux.values, 0.3)) @ flat.T
    strength = np.sqrt(flux.ivar @ (templates[:, len(_SHIFTS) // 2] ** 2).T + 1e-9)
    scores = overlap.reshape(len(spectra), *templates.shape[:2]) / strength[:, :, None]
    curves = scores[rows, scores.max(axis=2).argmax(axis=1)]
    peak = curves[:, 1:-1].argmax(axis=1) + 1
    left, top, right = (curves[rows, peak + step] for step in (-1, 0, 1))
    vertex = (right - left) / np.maximum(2 * (2 * top - left - right), 1e-9)
    return (10 ** ((_SHIFTS[peak] + vertex.clip(-1, 1)) * grid.LOG_STEP) - 1) * grid.LIGHT_KM_S


@cache
def _shifted() -> np.ndarray:
    """Return (templates, shifts, pixels) normalised flux."""
    templates = np.load(TEMPLATES).astype(np.float32)
    return np.stack([np.roll(templates, shift, axis=1) for shift in _SHIFTS], axis=1)
