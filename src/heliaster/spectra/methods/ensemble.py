"""The default method: kernel ridge and noise-trained perceptrons on the PCA coefficients, averaged and refined."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from heliaster import kernel_ridge
from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.spectra.methods import Method, folds_by_star, label_groups, sample_of_stars
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.features import distance_metric, line_probes, triplet_probes
from heliaster.spectra.regression.emulator import Emulator
from heliaster.spectra.regression.neighbours import distance_to_nearest, label_weights
from heliaster.spectra.regression.perceptrons import BATCH, Perceptrons

_INPUT_SIZE = 3.0
_GAMMA = 0.22
_PENALTIES = (1e-3, 3e-3, 1e-2, 3e-2)
_STEP_TAKEN = 0.2
_KERNEL_SHARES = 0.35, 0.65  # for another instrument's spectra, and for LAMOST's
_KERNEL_REACH = 2.8  # standard deviations of a label
_WEAK_LINE = 0.015
_NOISE_SIZE = 0.1
_OBSERVED = 0.05  # the share of the networks' examples that are spectra as observed
_OFTEN_MISSING = (
    0.1  # the share of a band that the training spectra lack, beyond which a gap there is nothing new
)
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
    takes_missing_labels = True

    def __post_init__(self) -> None:
        super().__post_init__()
        widths = self.hidden if isinstance(self.hidden, list | tuple) else [0]
        if not all(type(width) is int and 0 < width <= 4096 for width in widths):
            raise InputError(f"hidden cannot be {self.hidden}. Give a list of widths, such as [64,64].")

    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        self.metric_ = distance_metric(batch)
        self.gap_weights_ = (batch.gaps.mean(axis=0) < _OFTEN_MISSING).astype(np.float32)
        self.kernel_shares_, self.line_probes_ = np.array(_KERNEL_SHARES), line_probes(batch)
        self.kernel_reach_ = np.array(_KERNEL_REACH)
        self.triplet_probes_ = triplet_probes(batch)
        self._folds, points = folds_by_star(stars, self.networks, self.seed), self._points(batch)
        apart = _apart_from_lamost(points, batch.other_instrument)
        self.networks_ = self._fit_networks(batch, targets, weights, apart)
        by_networks = self.networks_.held_out(self._inputs(batch), self._folds)
        trusted = label_weights(
            targets - by_networks, distance_to_nearest(points, points, stars=(stars, stars))
        )
        # The networks are told the instrument. To the kernel, another's stars are of use where LAMOST has none.
        useful = np.where(
            batch.other_instrument > batch.other_instrument.min(), np.where(apart, 0.5, 0.05), 1
        )
        weights = weights * useful * trusted**2
        self._fit_kernel(batch, targets, stars, weights)
        # A model spectrum needs every label, so the networks supply those that a star lacks.
        filled = np.where(np.isnan(targets), by_networks, targets)
        centres = Emulator.centres_of(filled)
        *self._emulators, self.emulator_ = (
            Emulator.fit(filled, points, weights * (self._folds != fold), centres)
            for fold in range(self.networks + 1)
        )
        self.held_out_ = self.predict_held_out(batch, np.arange(len(batch)))
        return self

    def predict(self, batch: Batch) -> np.ndarray:
        start = self.networks_(self._inputs(batch))
        share, step = self._shares(batch, start)
        start = start + share * (self._by_kernel(batch) - start)
        return start + step * self.emulator_.step(start, self._points(batch))

    def copies_for_checks(self, spectra: int) -> int:
        return self._copies(spectra) // 2

    def predict_held_out(self, copies: Batch, rows: np.ndarray) -> np.ndarray:
        points, folds = self._points(copies), self._folds[rows]
        labels = self.networks_.held_out(self._inputs(copies), folds)
        share, step = self._shares(copies, labels)
        labels = labels + share * (self._by_kernel(copies) - self._leverage[rows] - labels)
        for fold in np.unique(folds):
            held = folds == fold
            labels[held] += step[held] * self._emulators[fold].step(labels[held], points[held])
        return labels

    def dump(self) -> State:
        kernel = {"metric": self.metric_, "points": self.points_, "dual": self.dual_}
        return kernel | {
            "gap_weights": self.gap_weights_,
            "kernel_shares": self.kernel_shares_,
            "line_probes": self.line_probes_,
            "kernel_reach": self.kernel_reach_,
            "triplet_probes": self.triplet_probes_,
        } | self.networks_.dump() | vars(self.emulator_), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.points_, self.dual_ = arrays["points"], arrays["dual"]
        self.metric_, self.gap_weights_ = arrays["metric"], arrays["gap_weights"]
        self.kernel_shares_, self.line_probes_ = arrays["kernel_shares"], arrays["line_probes"]
        self.kernel_reach_ = arrays["kernel_reach"]
        self.triplet_probes_ = arrays["triplet_probes"]
        self.networks_ = Perceptrons.restore(arrays)
        self.emulator_ = Emulator(*(arrays[part.name] for part in fields(Emulator)))

    def _copies(self, spectra: int) -> int:
        return min(self.reobserved, self.copies * spectra)

    def _points(self, batch: Batch) -> np.ndarray:
        """Scale coefficients so that two training spectra are typically one apart."""
        return batch.coefficients @ self.metric_

    def _inputs(self, batch: Batch) -> np.ndarray:
        """Add the conditions, so that the networks can learn how far to trust the coefficients, and last `other_instrument`."""
        depths = batch.coefficients @ self.line_probes_[:-1] + self.line_probes_[-1]
        # Weak lines tell [Fe/H] by the logarithm of their depth, which a network finds hard to learn from few stars.
        log_depths = np.arcsinh(depths / _WEAK_LINE) - 2
        triplet = np.arcsinh(batch.coefficients @ self.triplet_probes_[:-1] + self.triplet_probes_[-1])
        triplet *= batch.gaps[:, : batch.window.bands // 2].mean(axis=1, keepdims=True)
        return np.column_stack(
            [_INPUT_SIZE * self._points(batch), log_depths, triplet, batch.conditions, batch.other_instrument]
        )

    def _shares(self, batch: Batch, by_networks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the kernel's share of the answer, and the share of the emulator's step to take, each (spectra, 1).

        Both fall for cut, blurred and noisy spectra, which only the networks have been taught to read. They also fall
        at the edge of the training labels, where the kernel draws a star towards the mean.
        """
        gaps = np.linalg.norm(batch.gaps * self.gap_weights_, axis=1) / _USUAL_GAPS
        excess = gaps**2 + (batch.blur / _USUAL_BLUR) ** 2 + (batch.flux.noise() / _USUAL_NOISE) ** 2
        excess = excess + (np.abs(by_networks).max(axis=1).clip(max=10) / self.kernel_reach_) ** 6
        usual = np.exp(-excess.astype(float))[:, None]
        return usual * np.where(batch.other_instrument[:, None], *self.kernel_shares_), usual * _STEP_TAKEN

    def _kernel_points(self, batch: Batch) -> np.ndarray:
        """Add the noise in the blue, since the PCA's prior draws noisy spectra towards the mean."""
        noise = _NOISE_SIZE * batch.conditions[:, :4].mean(axis=1)
        return np.column_stack([self._points(batch), noise])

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
        other_instrument = inputs[len(batch) :, -1]
        swapped = (
            generator.random(drawn.size) < np.where(batch.other_instrument, 0.5 * apart, 0.15)[drawn.ravel()]
        )
        other_instrument[:] = (
            np.where(swapped, 1 - other_instrument, other_instrument)
            if np.ptp(batch.other_instrument)
            else batch.other_instrument[0]
        )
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
        # The few stars that have a rare label must not be lost to the sampling.
        groups = label_groups(targets)
        for rows, _ in groups[1:]:
            kept |= rows & (rows.sum() <= self.kernel_stars / len(groups))
        self.points_, self.dual_ = points[kept], np.zeros_like(targets[kept])
        held_out = np.full_like(targets, np.nan)
        for rows, labels in groups:
            used = rows & kept
            known = targets[np.ix_(used, labels)]
            ridge = kernel_ridge.KernelRidgeCV(
                _PENALTIES, gammas=[_GAMMA], fit_intercept=False, kernel="matern", loss="absolute"
            )
            ridge.fit(points[used], known, weights[used], stars[used])
            self.dual_[np.ix_(used[kept], labels)] = ridge.dual_coef_
            held_out[np.ix_(used, labels)] = known - ridge.residuals_
        self._leverage = np.nan_to_num(self._by_kernel(batch) - held_out)


def _apart_from_lamost(points: np.ndarray, other_instrument: np.ndarray) -> np.ndarray:
    """Mark the spectra that are farther from LAMOST's than nearly all of those are from each other."""
    native = points[other_instrument == 0]
    if len(native) < 2:
        return np.ones(len(points), bool)
    return distance_to_nearest(points, native) > np.quantile(
        distance_to_nearest(native, native, rank=2), 0.95
    )
