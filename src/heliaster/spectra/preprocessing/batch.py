"""Batches of spectra that are prepared for regression, with velocities, normalised flux and PCA coefficients."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.preprocessing.continuum import NormalisedFlux, block_means, normalise
from heliaster.spectra.preprocessing.pca import Pca
from heliaster.spectra.preprocessing.velocity import Templates, training_velocities
from heliaster.spectra.preprocessing.window import Window
from heliaster.spectra.stored_arrays import arrays_of, with_prefixes

_G_BAND = (4000, 5500)
_FEWEST_PIXELS, _GAP_PIXELS = 30, 8
_MOST_AT_TOP = 0.03
_LEAST_SHARE_COVERING = 0.05
_MOST_TEMPLATES = 24
# Repeated visits of LAMOST's stars scatter by this much more than their noise explains, which is 3.9 km/s.
_VELOCITY_FLOOR_PIXELS = 0.056


@dataclass(frozen=True)
class Batch:
    """Spectra that are prepared for a regression method.

    Attributes
    ----------
    spectra : sequence of Spectrum
        The observed spectra, resampled to the model's grid. The list is empty in a batch of simulated copies.
    velocities : ndarray of shape (spectra,)
        The radial velocities, in km/s, that were removed from `flux`.
    flux : NormalisedFlux
        The continuum-normalised flux in the rest frame.
    pca : Pca
        The model's principal components.
    coefficients : ndarray of shape (spectra, components)
        The fitted coefficients of those components.
    blur : ndarray of shape (spectra,)
        How much broader each spectrum's lines are than the grid's, as a Gaussian sigma in pixels.
    other_instrument : ndarray of shape (spectra,)
        0 for a spectrum from LAMOST's low-resolution spectrographs, and 1 for any other.
    """

    spectra: Sequence[Spectrum]
    velocities: np.ndarray
    flux: NormalisedFlux
    pca: Pca
    coefficients: np.ndarray
    blur: np.ndarray
    other_instrument: np.ndarray

    def __len__(self) -> int:
        return len(self.coefficients)

    def __getitem__(self, rows: np.ndarray) -> "Batch":
        """Return a batch of the spectra that the boolean mask `rows` selects."""
        return Batch(
            list(compress(self.spectra, rows)),
            self.velocities[rows],
            self.flux[rows],
            self.pca,
            self.coefficients[rows],
            self.blur[rows],
            self.other_instrument[rows],
        )

    @property
    def window(self) -> Window:
        """The wavelengths of `flux`."""
        return self.flux.window

    @cached_property
    def pixel_counts(self) -> np.ndarray:
        """The number of unmasked pixels in each of the window's bands, with shape (spectra, bands)."""
        unmasked = (self.flux.ivar > 0).view(np.uint8).reshape(len(self), self.window.bands, -1)
        return unmasked.sum(axis=2, dtype=np.uint32).astype(np.float32)

    @cached_property
    def coverage(self) -> np.ndarray:
        """The fraction of the window's usable pixels that are unmasked, with shape (spectra,)."""
        return self.pixel_counts.sum(axis=1) / np.float32(self.window.usable.sum())

    @cached_property
    def gaps(self) -> np.ndarray:
        """The fraction of each band that lies in fully masked blocks of 8 pixels, with shape (spectra, bands).

        Single masked pixels are not counted, because they lose far less information than a gap does.
        """
        usable = self.window.usable.reshape(self.window.bands, -1, _GAP_PIXELS).any(axis=2)
        empty_blocks = ((self._block_ivar == 0) & usable).sum(axis=2, dtype=np.float32)
        return empty_blocks / usable.sum(axis=1, dtype=np.float32).clip(min=1)

    @cached_property
    def conditions(self) -> np.ndarray:
        """The observing conditions as network inputs of about unit size, with shape (spectra, 2 * bands + 2).

        The columns are each band's log noise, each band's `gaps`, the overall masked fraction, and the `blur`.
        """
        noise = 1.5 - np.log(self._block_ivar.mean(axis=2) + 1) / 4
        return np.column_stack([noise, self.gaps, 2 * (1 - self.coverage), self.blur])

    @cached_property
    def _block_ivar(self) -> np.ndarray:
        return block_means(self.flux.ivar, _GAP_PIXELS).reshape(len(self), self.window.bands, -1)


@dataclass(frozen=True)
class Preparation:
    """The preprocessing that a model has learned, which turns spectra on the model's grid into a `Batch`.

    Attributes
    ----------
    templates : Templates
        The templates with which radial velocities are found.
    pca : Pca
        The principal components of the normalised flux.
    velocity_floor : float
        The smallest error that a radial velocity is given, in km/s.
    """

    templates: Templates
    pca: Pca
    velocity_floor: float

    @property
    def window(self) -> Window:
        """The wavelengths that the model reads."""
        return self.templates.window

    @classmethod
    def learn(cls, spectra: Sequence[Spectrum], window: Window) -> Self:
        """Learn principal components and velocity templates from spectra on the window's grid."""
        from sklearn.cluster import KMeans

        velocities, zero_point_error = training_velocities(spectra, window)
        known = np.isfinite(velocities)
        flux = normalise(list(compress(spectra, known)), velocities[known], window)
        window = window.restricted_to((flux.ivar > 0).mean(axis=0) >= _LEAST_SHARE_COVERING)
        flux = NormalisedFlux(flux.values * window.usable, flux.ivar * window.usable, window)
        pca = Pca.learn(flux)
        coefficients = pca.transform(flux[:: len(flux.values) // 3000 + 1])
        count = max(min(_MOST_TEMPLATES, len(np.unique(coefficients, axis=0)) // 10), 1)
        centres = KMeans(count, n_init=1, random_state=0).fit(coefficients).cluster_centers_
        # Half precision loses nothing that matters, and halves the file.
        templates = pca.inverse_transform(centres).astype(np.float16).astype(np.float32)
        floor = np.hypot(_VELOCITY_FLOOR_PIXELS * window.grid.pixel_km_s, zero_point_error)
        return cls(Templates(templates, window), pca, float(floor))

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays that a model file stores."""
        velocity = {"templates": self.templates.values, "floor": np.array(self.velocity_floor)}
        return with_prefixes(window=self.window.dump(), pca=asdict(self.pca), velocity=velocity)

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild the preprocessing from the arrays of `dump`."""
        templates = Templates(arrays["velocity.templates"], Window.restore(arrays_of(arrays, "window")))
        return cls(templates, Pca(**arrays_of(arrays, "pca")), float(arrays["velocity.floor"]))

    def batch(self, spectra: Sequence[Spectrum], velocities: np.ndarray | None = None) -> Batch:
        """Prepare spectra that lie on the model's grid. If `velocities` (km/s) are not given, they are measured."""
        velocities, flux = self.at_rest(spectra, velocities)
        blur, other_instrument = np.array(
            [(spectrum.excess_blur, spectrum.other_instrument) for spectrum in spectra], np.float32
        ).T
        return Batch(spectra, velocities, flux, self.pca, self.pca.transform(flux), blur, other_instrument)

    def at_rest(
        self, spectra: Sequence[Spectrum], velocities: np.ndarray | None
    ) -> tuple[np.ndarray, NormalisedFlux]:
        """Return the spectra's radial velocities in km/s, and their normalised flux in the rest frame."""
        if velocities is None:
            return self.templates.brought_to_rest(spectra)
        return velocities, normalise(spectra, velocities, self.window)


def is_empty(spectrum: Spectrum, window: Window) -> bool:
    """Tell whether a spectrum on the model's grid has fewer than 30 pixels with flux inside the window."""
    return bool(np.count_nonzero(spectrum.flux[window.pixels] != 0) < _FEWEST_PIXELS)


def clipped(spectra: Sequence[Spectrum], window: Window) -> np.ndarray:
    """Mark the spectra in which over 3% of the pixels have the maximum flux, as after saturation or clipping."""
    step = min(8, len(window) // 300 + 1)
    flux = np.array([spectrum.flux[window.pixels][::step] for spectrum in spectra])
    top = flux.max(axis=1, keepdims=True)
    at_top = ((flux >= 0.9999 * top) & (top > 0)).sum(axis=1)
    return at_top > np.maximum(_MOST_AT_TOP * np.count_nonzero(flux, axis=1), 5)


def signal_to_noise(spectra: Sequence[Spectrum], window: Window) -> np.ndarray:
    """Return each spectrum's mean S/N over its unmasked pixels from 4,000 to 5,500 A, like LAMOST's SNRG.

    For a spectrum that has under a third of that range, the mean is taken over the whole window.
    """
    grid = window.grid
    ratios, counts = _mean_signal_to_noise(spectra, grid.pixels_between(*_G_BAND))
    pixels_in_g_band = np.log10(_G_BAND[1] / _G_BAND[0]) / grid.log_step
    if (few := counts < pixels_in_g_band / 3).any():
        ratios[few] = _mean_signal_to_noise(list(compress(spectra, few)), window.pixels)[0]
    return ratios


def _mean_signal_to_noise(spectra: Sequence[Spectrum], pixels: slice) -> tuple[np.ndarray, np.ndarray]:
    """Return each spectrum's mean S/N over the unmasked pixels in `pixels`, and the number of those pixels."""
    root = np.sqrt([spectrum.ivar[pixels] for spectrum in spectra])
    counts = np.count_nonzero(root > 0, axis=1)
    sums = np.vecdot(np.array([spectrum.flux[pixels] for spectrum in spectra]), root)
    return (sums / counts.clip(min=1)).clip(min=0).astype(float), counts
