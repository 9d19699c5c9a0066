"""A first radial velocity, by cross-correlation with templates. The model spectrum refines it later."""

from collections.abc import Sequence
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np

from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.preprocessing.continuum import NormalisedFlux, normalise

TEMPLATES = Path(__file__).parents[1] / "data" / "velocity_templates.npy"
FASTEST_STAR_KM_S = 1500
PIXEL_KM_S = LIGHT_KM_S * LAMOST.log_step * np.log(10)
_REACH = 24  # pixels, which is beyond the fastest star
_RANK = 6
_CLEARLY_BETTER = 0.05, 40  # as a share of the gain in chi-squared, and in chi-squared itself


def brought_to_rest(spectra: Sequence[Spectrum]) -> tuple[np.ndarray, NormalisedFlux]:
    """Return heliocentric km/s, and the flux at rest. A file's velocity is kept unless another fits clearly better."""
    speeds = stated_velocities(spectra)
    search = np.isnan(speeds)
    speeds[search] = 0
    flux = normalise(spectra, speeds)
    curves = _correlations(flux, _REACH, _RANK)
    best, near = curves.max(axis=1) ** 2, curves[:, _REACH].clip(min=0) ** 2
    search |= best - near > _CLEARLY_BETTER[0] * best + _CLEARLY_BETTER[1]
    if search.any():
        # The search is centred on rest, however far off the file's velocity is.
        if (moved := search & (speeds != 0)).any():
            unmoved = normalise(list(compress(spectra, moved)), np.zeros(moved.sum()))
            curves[moved] = _correlations(unmoved, _REACH, _RANK)
        speeds[search] = _peaks(curves[search])
        again = normalise(list(compress(spectra, search)), speeds[search])
        flux.values[search], flux.ivar[search] = again.values, again.ivar
    return speeds, flux


def stated_velocities(spectra: Sequence[Spectrum]) -> np.ndarray:
    """Return the files' km/s, and NaN where there is none or one that no star of the Galaxy has."""
    speeds = np.array([spectrum.rv for spectrum in spectra], dtype=float)
    return np.where(np.abs(speeds) <= FASTEST_STAR_KM_S, speeds, np.nan)


def file_velocities(spectra: Sequence[Spectrum]) -> np.ndarray:
    """Return the files' km/s unchecked, as models of format 1 do. Missing ones come from a narrower search."""
    speeds = stated_velocities(spectra)
    if (unknown := np.isnan(speeds)).any():
        flux = normalise(list(compress(spectra, unknown)), np.zeros(unknown.sum()), despike=False)
        speeds[unknown] = _peaks(_correlations(flux, reach=14, rank=None))
    return speeds


def _correlations(flux: NormalisedFlux, reach: int, rank: int | None) -> np.ndarray:
    """Return (spectra, shifts): the root of the chi-squared that the best template takes away."""
    squares, mixing, shifted = _templates(reach, rank)
    # Spikes are far more common than emission lines.
    overlap = (flux.ivar * np.minimum(flux.values, 0.3)) @ shifted
    scores = mixing @ overlap.reshape(len(overlap), mixing.shape[1], -1)
    scores /= np.sqrt(flux.ivar @ squares + 1e-9)[:, :, None]
    return scores[np.arange(len(scores)), scores.max(axis=2).argmax(axis=1)]


def _peaks(curves: np.ndarray) -> np.ndarray:
    """Return the km/s of the parabola through each curve's highest three points."""
    rows, peak = np.arange(len(curves)), curves[:, 1:-1].argmax(axis=1) + 1
    left, top, right = (curves[rows, peak + step] for step in (-1, 0, 1))
    vertex = (right - left) / np.maximum(2 * (2 * top - left - right), 1e-9)
    pixels = peak - curves.shape[1] // 2 + vertex.clip(-1, 1)
    return (10 ** (pixels * LAMOST.log_step) - 1) * LIGHT_KM_S


@cache
def _templates(reach: int, rank: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the templates' squares (pixels, templates), and the templates as a mixing (templates, rank) of a
    few principal components at every shift (pixels, rank * shifts), which is several times less work."""
    templates = np.load(TEMPLATES).astype(np.float32)
    sizes = np.linalg.norm(templates, axis=1, keepdims=True)
    components = np.linalg.svd(templates / sizes, full_matrices=False)[2][:rank]
    mixing = templates @ components.T
    shifted = np.stack([np.roll(components, shift, axis=1) for shift in range(-reach, reach + 1)], axis=1)
    return ((mixing @ components) ** 2).T, mixing, shifted.reshape(-1, templates.shape[1]).T
