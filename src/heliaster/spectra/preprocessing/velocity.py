"""Find a first radial velocity by cross-correlation with templates. The model spectrum refines the velocity later."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from heliaster.errors import warn
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.preprocessing.continuum import NormalisedFlux, normalise
from heliaster.spectra.preprocessing.window import FASTEST_STAR_KM_S, Window

_STANDARD_TEMPLATES = Path(__file__).parents[1] / "data" / "velocity_templates.npy"
_SEARCH_PIXELS = 24  # LAMOST pixels on each side of rest, which is beyond the fastest star's shift
_RANK = 6
_MOST_SHIFTS_BY_PRODUCT = 65  # with more shifts, a Fourier transform is faster than a matrix product
# Another velocity replaces a file's if it lowers chi-squared further by this fraction plus this amount.
_CLEARLY_BETTER = 0.05, 40
_HIGHEST_PEAK = 0.3  # spikes are far more common than emission lines, so the flux is cut here
_ALIGNED_ON = 200  # the most spectra from which the template for aligning a training set is made
_LEAST_LIKENESS = 0.7  # the correlation from which a standard template can give a spectrum's velocity
_STANDARD_KM_S = 3.0  # the error of the standard templates' zero point


@dataclass(frozen=True, eq=False)
class Templates:
    """Rest-frame template spectra for measuring radial velocities by cross-correlation.

    Attributes
    ----------
    values : ndarray of shape (templates, pixels)
        The templates, as normalised flux minus one.
    window : Window
        The pixels' wavelengths.
    rank : int
        The number of principal components that stand in for the templates, which saves most of the work.
    """

    values: np.ndarray
    window: Window
    rank: int = _RANK

    @cached_property
    def reach(self) -> int:
        """The largest shift that is searched, in pixels."""
        return max(min(round(_SEARCH_PIXELS * self.window.oversampling), len(self.window) // 4), 1)

    def brought_to_rest(self, spectra: Sequence[Spectrum]) -> tuple[np.ndarray, NormalisedFlux]:
        """Return the spectra's radial velocities in km/s, and their normalised flux in the rest frame.

        The velocity that a spectrum's file states is kept, unless another velocity fits clearly better.
        """
        velocities = stated_velocities(spectra)
        search = np.isnan(velocities)
        velocities[search] = 0
        flux = normalise(spectra, velocities, self.window)
        curves = self.correlations(flux)
        best_gain = curves.max(axis=1) ** 2
        stated_gain = curves[:, self.reach].clip(min=0) ** 2
        search |= best_gain - stated_gain > _CLEARLY_BETTER[0] * best_gain + _CLEARLY_BETTER[1]
        if search.any():
            # The search is centred on rest, however far off the file's velocity is.
            if (moved := search & (velocities != 0)).any():
                unmoved = normalise(list(compress(spectra, moved)), np.zeros(moved.sum()), self.window)
                curves[moved] = self.correlations(unmoved)
            velocities[search] = self.peak_velocities(curves[search])
            again = normalise(list(compress(spectra, search)), velocities[search], self.window)
            flux.values[search], flux.ivar[search] = again.values, again.ivar
        return velocities, flux

    def correlations(self, flux: NormalisedFlux) -> np.ndarray:
        """Return each spectrum's cross-correlation with its best template, with shape (spectra, 2 * reach + 1).

        The square of a value is the drop in chi-squared when the template is fitted at that shift in pixels.
        """
        mixing, _, squares = self._factors
        curves = []
        for part in flux.chunks():
            scores = mixing @ self._overlaps(part.ivar * np.minimum(part.values, _HIGHEST_PEAK))
            scores /= np.sqrt(part.ivar @ squares + 1e-9)[:, :, None]
            curves.append(scores[np.arange(len(scores)), scores.max(axis=2).argmax(axis=1)])
        return np.vstack(curves)

    def peak_velocities(self, curves: np.ndarray) -> np.ndarray:
        """Return the velocity, in km/s, at the peak of each cross-correlation, from a parabola through three points."""
        rows, peak = np.arange(len(curves)), curves[:, 1:-1].argmax(axis=1) + 1
        left, top, right = (curves[rows, peak + step] for step in (-1, 0, 1))
        vertex = (right - left) / np.maximum(2 * (2 * top - left - right), 1e-9)
        pixels = peak - curves.shape[1] // 2 + vertex.clip(-1, 1)
        return (10 ** (pixels * self.window.grid.log_step) - 1) * LIGHT_KM_S

    def _overlaps(self, weighted: np.ndarray) -> np.ndarray:
        """Return the inner product of each spectrum with each component at each shift, as (spectra, rank, shifts)."""
        components, shifts = self._factors[1], np.arange(-self.reach, self.reach + 1)
        if len(shifts) <= _MOST_SHIFTS_BY_PRODUCT:
            return (weighted @ self._shifted_components).reshape(len(weighted), len(components), -1)
        from scipy import fft

        length = fft.next_fast_len(weighted.shape[1] + self.reach, real=True)
        products = fft.rfft(weighted, length)[:, None] * fft.rfft(components, length).conj()
        return fft.irfft(products, length)[..., shifts]

    @cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The low-rank form of the templates, in which templates = mixing @ components.

        The arrays are `mixing` (templates, rank), `components` (rank, pixels), and the squares of the approximated
        templates (pixels, templates).
        """
        sizes = np.linalg.norm(self.values, axis=1, keepdims=True) + 1e-9
        components = np.linalg.svd(self.values / sizes, full_matrices=False)[2][: self.rank]
        mixing = self.values @ components.T
        return mixing, components, ((mixing @ components) ** 2).T

    @cached_property
    def _shifted_components(self) -> np.ndarray:
        """The components at every shift, (pixels, rank * shifts)."""
        shifts = range(-self.reach, self.reach + 1)
        shifted = np.stack([np.roll(self._factors[1], shift, axis=1) for shift in shifts], axis=1)
        return shifted.reshape(-1, len(self.window)).T


@cache
def standard_templates() -> Templates:
    """Return the 24 built-in templates, which are means of LAMOST and MILES spectra from 3,750 to 6,860 A.

    Model files of formats 1 and 2 rely on these templates, so their values must not change.
    """
    values = np.load(_STANDARD_TEMPLATES).astype(np.float32)
    first = LAMOST.pixels_between(3750, 6860).start
    return Templates(values, Window(LAMOST, first, np.ones(values.shape[1], bool), bands=8))


def stated_velocities(spectra: Sequence[Spectrum]) -> np.ndarray:
    """Return the velocity that each spectrum's file states, in km/s, or NaN if it is missing or beyond 1,500 km/s."""
    velocities = np.array([spectrum.rv for spectrum in spectra], dtype=float)
    return np.where(np.abs(velocities) <= FASTEST_STAR_KM_S, velocities, np.nan)


def training_velocities(spectra: Sequence[Spectrum], window: Window) -> tuple[np.ndarray, float]:
    """Return the velocities of training spectra before any templates exist, and their zero point's error, in km/s.

    If at least half of the files state a velocity, those velocities are returned, with NaN for the other files.
    Otherwise the spectra are aligned with each other, and the standard templates set the zero point if they can.
    """
    velocities = stated_velocities(spectra)
    if np.isfinite(velocities).mean() >= 0.5:
        return velocities, 0.0
    flux = normalise(spectra, np.zeros(len(spectra)), window)
    sample = np.arange(0, len(spectra), len(spectra) // _ALIGNED_ON + 1)
    # The first template is a spectrum with clear lines, but not the most extreme one.
    signal = np.vecdot(flux.values[sample].clip(max=0) ** 2, flux.ivar[sample])
    mean = flux.values[sample[np.argsort(signal)[len(sample) * 3 // 4]]]
    for _ in range(3):
        templates = Templates(mean[None], window)
        velocities = templates.peak_velocities(templates.correlations(flux))
        velocities = (velocities - np.median(velocities)).clip(-FASTEST_STAR_KM_S, FASTEST_STAR_KM_S)
        aligned = normalise([spectra[row] for row in sample.tolist()], velocities[sample], window)
        mean = (aligned.values * aligned.ivar).sum(axis=0) / (aligned.ivar.sum(axis=0) + 1)
    # The median of a normal sample has this error, if the stars are at rest on average.
    median_error = 1.86 * float(np.median(np.abs(velocities))) / math.sqrt(len(velocities))
    offset = _velocity_by_standard_templates(aligned)
    if offset is None:
        warn(
            "The training spectra state no radial velocities, and the built-in templates do not fit them. The model's "
            "rv will be relative to the median velocity of the training stars."
        )
        return velocities, median_error
    if median_error < _STANDARD_KM_S and abs(offset) < 3 * _STANDARD_KM_S:
        return velocities, median_error
    return (velocities + offset).clip(-FASTEST_STAR_KM_S, FASTEST_STAR_KM_S), _STANDARD_KM_S


def _velocity_by_standard_templates(aligned: NormalisedFlux) -> float | None:
    """Return the median velocity of aligned spectra in km/s, or None if too few resemble a standard template."""
    standard, window = standard_templates(), aligned.window
    fwhm = window.grid.fwhm[window.pixels]
    spectra = [
        Spectrum(window.wavelength, 1 + values, ivar, fwhm, other_instrument=True)
        for values, ivar in zip(aligned.values, aligned.ivar, strict=True)
    ]
    resampled = list(on_grid(spectra, standard.window.grid))
    if resampled[0].problem:
        return None
    flux = normalise(resampled, np.zeros(len(resampled)), standard.window, despike=False)
    curves = standard.correlations(flux)
    likeness = curves.max(axis=1) / np.sqrt(np.vecdot(flux.values**2, flux.ivar) + 1e-9)
    alike = (likeness > _LEAST_LIKENESS) & (np.count_nonzero(flux.ivar, axis=1) > 4 * standard.reach)
    return float(np.median(standard.peak_velocities(curves[alike]))) if alike.mean() > 0.2 else None
