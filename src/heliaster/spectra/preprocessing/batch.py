"""What every method starts from: spectra with their velocities, normalised flux and PCA coefficients."""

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
    """Spectra made ready for a method.

    Attributes
    ----------
    spectra : as observed, on the model's grid. Simulated re-observations have none.
    velocities : (spectra,) the km/s that were taken out of `flux`.
    coefficients : (spectra, components) of `pca`.
    blur, other_instrument : (spectra,) the `excess_blur` and `other_instrument` of each `Spectrum`.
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
        """Return the spectra that a mask selects."""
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
        """The number of pixels in each band that are not masked, (spectra, bands)."""
        unmasked = (self.flux.ivar > 0).view(np.uint8).reshape(len(self), self.window.bands, -1)
        return unmasked.sum(axis=2, dtype=np.uint32).astype(np.float32)

    @cached_property
    def coverage(self) -> np.ndarray:
        """The share of the window's usable pixels that are not masked, (spectra,)."""
        return self.pixel_counts.sum(axis=1) / np.float32(self.window.usable.sum())

    @cached_property
    def gaps(self) -> np.ndarray:
        """The share of each band that lies in gaps, (spectra, bands). Scattered masked pixels cost far less."""
        usable = self.window.usable.reshape(self.window.bands, -1, _GAP_PIXELS).any(axis=2)
        empty_blocks = ((self._block_ivar == 0) & usable).sum(axis=2, dtype=np.float32)
        return empty_blocks / usable.sum(axis=1, dtype=np.float32).clip(min=1)

    @cached_property
    def conditions(self) -> np.ndarray:
        """How each was observed, in numbers of about unit size: each band's noise and gaps, all masks, and the blur."""
        noise = 1.5 - np.log(self._block_ivar.mean(axis=2) + 1) / 4
        return np.column_stack([noise, self.gaps, 2 * (1 - self.coverage), self.blur])

    @cached_property
    def _block_ivar(self) -> np.ndarray:
        return block_means(self.flux.ivar, _GAP_PIXELS).reshape(len(self), self.window.bands, -1)


@dataclass(frozen=True)
class Preparation:
    """A model's way from spectra on its grid to a `Batch`.

    Attributes
    ----------
    velocity_floor : the km/s below which no velocity's error falls.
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

        speeds, zero_point_error = training_velocities(spectra, window)
        known = np.isfinite(speeds)
        flux = normalise(list(compress(spectra, known)), speeds[known], window)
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
        """Take back what `dump` gave."""
        templates = Templates(arrays["velocity.templates"], Window.restore(arrays_of(arrays, "window")))
        return cls(templates, Pca(**arrays_of(arrays, "pca")), float(arrays["velocity.floor"]))

    def batch(self, spectra: Sequence[Spectrum], velocities: np.ndarray | None = None) -> Batch:
        """Prepare spectra that lie on the window's grid. Without `velocities` in km/s, these are found first."""
        velocities, flux = self.at_rest(spectra, velocities)
        blur, other_instrument = np.array(
            [(one.excess_blur, one.other_instrument) for one in spectra], np.float32
        ).T
        return Batch(spectra, velocities, flux, self.pca, self.pca.transform(flux), blur, other_instrument)

    def at_rest(
        self, spectra: Sequence[Spectrum], velocities: np.ndarray | None
    ) -> tuple[np.ndarray, NormalisedFlux]:
        """Return the velocities, and the normalised flux with those velocities taken out."""
        if velocities is None:
            return self.templates.brought_to_rest(spectra)
        return velocities, normalise(spectra, velocities, self.window)


def is_empty(spectrum: Spectrum, window: Window) -> bool:
    """Tell whether a spectrum on the window's grid has next to no flux in the window."""
    return bool(np.count_nonzero(spectrum.flux[window.pixels] != 0) < _FEWEST_PIXELS)


def clipped(spectra: Sequence[Spectrum], window: Window) -> np.ndarray:
    """Mark the spectra of which many pixels share the highest flux, as saturation or a cut at the continuum leaves."""
    step = min(8, len(window) // 300 + 1)
    flux = np.array([spectrum.flux[window.pixels][::step] for spectrum in spectra])
    top = flux.max(axis=1, keepdims=True)
    at_top = ((flux >= 0.9999 * top) & (top > 0)).sum(axis=1)
    return at_top > np.maximum(_MOST_AT_TOP * np.count_nonzero(flux, axis=1), 5)


def signal_to_noise(spectra: Sequence[Spectrum], window: Window) -> np.ndarray:
    """Return the mean S/N of the unmasked pixels from 4,000 to 5,500 A, like LAMOST's SNRG.

    A spectrum that has under a third of those pixels is judged on all the window's pixels.
    """
    grid = window.grid
    ratios, counts = _mean_signal_to_noise(spectra, grid.pixels_between(*_G_BAND))
    pixels_in_g_band = np.log10(_G_BAND[1] / _G_BAND[0]) / grid.log_step
    if (few := counts < pixels_in_g_band / 3).any():
        ratios[few] = _mean_signal_to_noise(list(compress(spectra, few)), window.pixels)[0]
    return ratios


def _mean_signal_to_noise(spectra: Sequence[Spectrum], pixels: slice) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean over the unmasked among `pixels`, and the number of those."""
    root = np.sqrt([spectrum.ivar[pixels] for spectrum in spectra])
    counts = np.count_nonzero(root > 0, axis=1)
    sums = np.vecdot(np.array([spectrum.flux[pixels] for spectrum in spectra]), root)
    return (sums / counts.clip(min=1)).clip(min=0).astype(float), counts
