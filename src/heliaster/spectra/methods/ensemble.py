"""The default method: kernel ridge and noise-trained perceptrons on the PCA coefficients, averaged and refined."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from heliaster import kernel_ridge
from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.spectra.methods import Method, folds_by_star, sample_of_stars
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import WAVELENGTH, blurred
from heliaster.spectra.regression.emulator import Emulator
from heliaster.spectra.regression.neighbours import distance_to_nearest, trust
from heliaster.spectra.regression.perceptrons import BATCH, Perceptrons

_INPUT_SIZE = 3.0
_GAMMA = 0.22
_PENALTIES = (1e-3, 3e-3, 1e-2, 3e-2)
_STEP_TAKEN = 0.2
_KERNEL_SHARES = 0.35, 0.5  # for another instrument's spectra, and for LAMOST's
# The violet end and the join of LAMOST's arms are the worst calibrated.
_EMPHASIS = np.clip((WAVELENGTH - 3750) / 800, 0.1, 1) * np.where(np.abs(WAVELENGTH - 6075) < 375, 0.5, 1)
_EMPHASIS[np.abs(WAVELENGTH - 3950) < 45] = 0.8  # but Ca II K is the thermometer of A stars
_BROAD_PIXELS, _BROAD_LEFT_OUT = 8, 0.5  # broad shapes owe more to the calibration than lines do
_NOISE_SIZE = 0.1
_OBSERVED = 0.05  # the share of the networks' examples that are spectra as observed
_USUAL_GAPS, _USUAL_BLUR, _USUAL_NOISE = 0.35, 0.4, 0.12


@dataclass
class RidgeAndNetworks(Method):
    """Kernel ridge is precise where stars are many; the perceptrons cope better with noise and bad labels.

    Their mean is then moved part of the way towards the labels whose emulated spectrum fits best.

    Parameters
    ----------
    networks : each leaves out one fold of the stars, which gives held-out predictions at no further cost.
    hidden : the widths of a network's hidden layers.
    passes : how often a network sees each training star.
    reobserved : the most noisy, blurred or cut copies of the training spectra that the networks learn from.
    copies : the most for each spectrum. The checks learn from half as many, and as many altered ones.
    kernel_stars : the most stars that kernel ridge keeps, which bounds its memory and its cost per spectrum.
    """

    networks: int = setting(6, 2, 20)
    hidden: tuple[int, ...] = (64, 64, 64, 64)
    passes: int = setting(220, 1, 100_000)
    reobserved: int = setting(30_000, 0, 2_000_000)
    copies: int = setting(7, 0, 1000)
    kernel_stars: int = setting(6000, 10, 30_000)
    seed: int = setting(0, 0, 2**31)
    log_temperature = True

    def __post_init__(self) -> None:
        super().__post_init__()
        widths = self.hidden if isinstance(self.hidden, list | tuple) else [0]
        if not all(type(width) is int and 0 < width <= 4096 for width in widths):
            raise InputError(f"hidden cannot be {self.hidden}. Give a list of widths, such as [64,64].")

    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        components = batch.pca.components
        emphasised = (components - _BROAD_LEFT_OUT * blurred(components, _BROAD_PIXELS)) * _EMPHASIS
        metric = np.linalg.cholesky(emphasised @ emphasised.T)
        spread = np.sqrt(2 * (batch.coefficients @ metric).var(axis=0).sum() + 1e-9)
        self.metric_ = (metric / spread).astype(np.float32)
        self._folds, points = folds_by_star(stars, self.networks, self.seed), self._points(batch)
        apart = _apart_from_lamost(points, batch.foreign)
        self.networks_ = self._fit_networks(batch, targets, weights, apart)
        misses = targets - self.networks_.held_out(self._inputs(batch), self._folds)
        trusted = trust(misses, distance_to_nearest(points, points, stars=(stars, stars)))
        # The networks are told the instrument. To the kernel, another's stars are of use where LAMOST has none.
        useful = np.where(batch.foreign > batch.foreign.min(), np.where(apart, 0.5, 0.05), 1)
        weights = weights * useful * trusted**2
        self._fit_kernel(batch, targets, stars, weights)
        centres = Emulator.centres_of(targets)
        *self._emulators, self.emulator_ = (
            Emulator.fit(targets, points, weights * (self._folds != fold), centres)
            for fold in range(self.networks + 1)
        )
        self.held_out_ = self.predict_held_out(batch, np.arange(len(batch)))
        return self

    def predict(self, batch: Batch) -> np.ndarray:
        points, (share, step) = self._points(batch), self._shares(batch)
        start = self.networks_(self._inputs(batch))
        start = start + share * (self._by_kernel(batch) - start)
        return start + step * self.emulator_.step(start, points)

    def copies_for_checks(self, spectra: int) -> int:
        return self._copies(spectra) // 2

    def predict_held_out(self, copies: Batch, rows: np.ndarray) -> np.ndarray:
        points, (share, step), folds = self._points(copies), self._shares(copies), self._folds[rows]
        labels = self.networks_.held_out(self._inputs(copies), folds)
        labels = labels + share * (self._by_kernel(copies) - self._leverage[rows] - labels)
        for fold in np.unique(folds):
            held = folds == fold
            labels[held] += step[held] * self._emulators[fold].step(labels[held], points[held])
        return labels

    def dump(self) -> State:
        kernel = {"metric": self.metric_, "points": self.points_, "dual": self.dual_}
        return kernel | self.networks_.dump() | vars(self.emulator_), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.points_, self.dual_ = arrays["points"], arrays["dual"]
        self.metric_ = (
            arrays["metric"]
            if "metric" in arrays
            else np.eye(len(arrays["mean"]), dtype="f4") / arrays["scale"]
        )
        self.networks_ = Perceptrons.restore(arrays)
        self.emulator_ = Emulator(*(arrays[part.name] for part in fields(Emulator)))

    @property
    def _format1(self) -> bool:
        """Networks of format 1 were told the noise of the two arms, and nothing else of the conditions."""
        return (
            hasattr(self, "emulator_") and self.networks_.layers[0].shape[1] == len(self.emulator_.mean) + 3
        )

    def _copies(self, spectra: int) -> int:
        return min(self.reobserved, self.copies * spectra)

    def _points(self, batch: Batch) -> np.ndarray:
        """Scale coefficients so that two training spectra are typically one apart."""
        return batch.coefficients @ self.metric_

    def _inputs(self, batch: Batch) -> np.ndarray:
        """Add the conditions, so that the networks can learn how far to trust the coefficients, and last `foreign`."""
        if self._format1:
            return np.hstack([_INPUT_SIZE * self._points(batch), (np.log(batch.flux.noise()) + 3.5) / 1.5])
        return np.column_stack([_INPUT_SIZE * self._points(batch), batch.conditions, batch.foreign])

    def _shares(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Return the kernel's share of the answer, and the share of the emulator's step to take, each (spectra, 1).

        Both fall for cut, blurred and noisy spectra, which only the networks have been taught to read.
        """
        if self._format1:
            return np.full((len(batch), 1), 0.5), np.full((len(batch), 1), 0.4)
        gaps = np.linalg.norm(batch.gaps, axis=1) / _USUAL_GAPS
        excess = gaps**2 + (batch.blur / _USUAL_BLUR) ** 2 + (batch.flux.noise()[:, 0] / _USUAL_NOISE) ** 2
        usual = np.exp(-excess.astype(float))[:, None]
        return usual * np.where(batch.foreign[:, None], *_KERNEL_SHARES), usual * _STEP_TAKEN

    def _kernel_points(self, batch: Batch) -> np.ndarray:
        """Add the noise in the blue, since the PCA's prior draws noisy spectra towards the mean."""
        noise = [] if self._format1 else [_NOISE_SIZE * batch.conditions[:, :4].mean(axis=1)]
        return np.column_stack([self._points(batch), *noise])

    def _by_kernel(self, batch: Batch) -> np.ndarray:
        kernel = kernel_ridge.Kernel("matern", _GAMMA)
        return kernel_ridge.predict(kernel, self._kernel_points(batch), self.points_, self.dual_)

    def _fit_networks(
        self, batch: Batch, targets: np.ndarray, weights: np.ndarray, apart: np.ndarray
    ) -> Perceptrons:
        from heliaster.spectra.preprocessing.augmentation import AT_ONCE, Reobserver

        reobserve, generator = Reobserver(batch), np.random.default_rng(self.seed)
        drawn = generator.choice(
            len(batch), (self._copies(len(batch)) // AT_ONCE, AT_ONCE), p=weights / weights.sum()
        )
        copies = (reobserve(rows, int(generator.integers(2**31))) for rows in drawn)
        inputs = np.vstack([self._inputs(batch), *map(self._inputs, copies)])
        rows = np.r_[np.arange(len(batch)), drawn.ravel()]
        # Some copies pass for the other instrument's, so that both kinds of label cover every star. But where
        # both have like spectra and their labels disagree, as for hot stars, LAMOST's spectra keep LAMOST's.
        foreign = inputs[len(batch) :, -1]
        swapped = generator.random(drawn.size) < np.where(batch.foreign, 0.5 * apart, 0.15)[drawn.ravel()]
        foreign[:] = np.where(swapped, 1 - foreign, foreign) if np.ptp(batch.foreign) else batch.foreign[0]
        return Perceptrons.fit(
            inputs,
            targets[rows].astype(np.float32),
            np.r_[weights * max(1, _OBSERVED * drawn.size / weights.sum()), np.ones(drawn.size)],
            folds=self._folds[rows],
            count=self.networks,
            hidden=self.hidden,
            steps=int(np.clip(self.passes * weights.sum() / BATCH, 300, 30_000)),
            seed=self.seed,
            learning_rate=7e-3,
        )

    def _fit_kernel(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> None:
        """Fit kernel ridge, and note how much of its answer for each training spectrum is owed to that star."""
        kept, points = sample_of_stars(stars, self.kernel_stars, self.seed), self._kernel_points(batch)
        ridge = kernel_ridge.KernelRidgeCV(
            _PENALTIES, gammas=[_GAMMA], fit_intercept=False, kernel="matern", loss="absolute"
        )
        ridge.fit(points[kept], targets[kept], weights[kept], stars[kept])
        self.points_, self.dual_ = points[kept], ridge.dual_coef_
        self._leverage = np.zeros_like(targets)
        self._leverage[kept] = self._by_kernel(batch)[kept] - (targets[kept] - ridge.residuals_)


def _apart_from_lamost(points: np.ndarray, foreign: np.ndarray) -> np.ndarray:
    """Mark the spectra that are farther from LAMOST's than nearly all of those are from each other."""
    native = points[foreign == 0]
    if len(native) < 2:
        return np.ones(len(points), bool)
    return distance_to_nearest(points, native) > np.quantile(
        distance_to_nearest(native, native, rank=2), 0.95
    )
