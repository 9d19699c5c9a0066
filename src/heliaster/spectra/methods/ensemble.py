"""The default stellar method: an average of kernel ridge regression and small neural networks on PCA coefficients."""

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
_STEP_TAKEN = 0.2  # the fraction of the emulator's Gauss-Newton step that refines a prediction
_KERNEL_SHARES = 0.35, 0.65  # kernel ridge's weight in the average, for other instruments and for LAMOST
_KERNEL_REACH = 2.8  # That weight fades for labels this many standard deviations from the mean.
_WEAK_LINE = 0.015  # the depth, as a fraction of the continuum, above which a line enters by its logarithm
_NOISE_SIZE = 0.1
_OBSERVED = 0.05  # At least about this fraction of the networks' examples are real spectra, not copies.
_OFTEN_MISSING = 0.1  # If the training spectra lack this fraction of a band, a gap there is not unusual.
# The gaps, blur and noise at which kernel ridge's weight has fallen by a factor of e.
_USUAL_GAPS, _USUAL_BLUR, _USUAL_NOISE = 0.35, 0.4, 0.12


@dataclass
class RidgeAndNetworks(Method):
    """The method "ensemble": a weighted mean of kernel ridge regression and multilayer perceptrons.

    Kernel ridge is precise where training stars are many. The perceptrons cope better with noise, gaps and wrong
    training labels. The mean is then moved part of the way towards the labels whose model spectrum fits best.

    Parameters
    ----------
    networks : int
        The number of perceptrons. Each is trained without one fold of the stars, which cross-validates the method at
        no extra cost.
    hidden : tuple of int
        The widths of each perceptron's hidden layers.
    passes : int
        The length of training, as the number of examples that a perceptron sees for each training spectrum.
    reobserved : int
        The largest total number of noisy, blurred or truncated copies of the training spectra to learn from.
    copies : int
        The largest number of such copies for each training spectrum. The error and flag networks learn from half as
        many copies, and from an altered version of each.
    kernel_stars : int
        The largest number of stars that kernel ridge keeps, which bounds its memory and its time per spectrum.
    seed : int
        The seed of the random numbers.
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
            raise InputError(
                f"The setting hidden cannot be {self.hidden}. Give a list of widths for the networks' hidden layers, "
                "each from 1 to 4,096, such as [64,64]."
            )

    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        self.metric_ = distance_metric(batch)
        self.gap_weights_ = (batch.gaps.mean(axis=0) < _OFTEN_MISSING).astype(np.float32)
        self.kernel_shares_ = np.array(_KERNEL_SHARES)
        self.kernel_reach_ = np.array(_KERNEL_REACH)
        self.line_probes_ = line_probes(batch)
        self.triplet_probes_ = triplet_probes(batch)
        self._folds = folds_by_star(stars, self.networks, self.seed)
        points = self._points(batch)
        unlike_lamost = _unlike_lamost(points, batch.other_instrument)
        self.networks_ = self._fit_networks(batch, targets, weights, unlike_lamost)

        # A label that the networks cannot reproduce is probably wrong, and counts for less from here on.
        by_networks = self.networks_.held_out(self._inputs(batch), self._folds)
        isolation = distance_to_nearest(points, points, stars=(stars, stars))
        reliability = label_weights(targets - by_networks, isolation)
        # Kernel ridge is not told the instrument, so other instruments' stars count only where LAMOST has none.
        is_second_instrument = batch.other_instrument > batch.other_instrument.min()
        usefulness = np.where(is_second_instrument, np.where(unlike_lamost, 0.5, 0.05), 1)
        weights = weights * usefulness * reliability**2
        self._fit_kernel(batch, targets, stars, weights)
        # A model spectrum needs every label, so the networks supply those that a star lacks.
        filled = np.where(np.isnan(targets), by_networks, targets)
        centres = Emulator.centres_of(filled)
        # Each emulator leaves out one fold, except the last, which learns from every star.
        *self._emulators, self.emulator_ = (
            Emulator.fit(filled, points, weights * (self._folds != fold), centres)
            for fold in range(self.networks + 1)
        )
        self.held_out_ = self.predict_held_out(batch, np.arange(len(batch)))
        return self

    def predict(self, batch: Batch) -> np.ndarray:
        by_networks = self.networks_(self._inputs(batch))
        kernel_weight, step_fraction = self._mixing_weights(batch, by_networks)
        mean = by_networks + kernel_weight * (self._kernel_prediction(batch) - by_networks)
        return mean + step_fraction * self.emulator_.step(mean, self._points(batch))

    def copies_for_checks(self, spectra: int) -> int:
        return self._copy_count(spectra) // 2

    def predict_held_out(self, copies: Batch, rows: np.ndarray) -> np.ndarray:
        points, folds = self._points(copies), self._folds[rows]
        by_networks = self.networks_.held_out(self._inputs(copies), folds)
        by_kernel = self._kernel_prediction(copies) - self._own_contribution[rows]
        kernel_weight, step_fraction = self._mixing_weights(copies, by_networks)
        labels = by_networks + kernel_weight * (by_kernel - by_networks)
        for fold in np.unique(folds):
            held = folds == fold
            labels[held] += step_fraction[held] * self._emulators[fold].step(labels[held], points[held])
        return labels

    def dump(self) -> State:
        arrays = {
            "metric": self.metric_,
            "points": self.points_,
            "dual": self.dual_,
            "gap_weights": self.gap_weights_,
            "kernel_shares": self.kernel_shares_,
            "line_probes": self.line_probes_,
            "kernel_reach": self.kernel_reach_,
            "triplet_probes": self.triplet_probes_,
        }
        return arrays | self.networks_.dump() | vars(self.emulator_), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.points_, self.dual_ = arrays["points"], arrays["dual"]
        self.metric_, self.gap_weights_ = arrays["metric"], arrays["gap_weights"]
        self.kernel_shares_, self.line_probes_ = arrays["kernel_shares"], arrays["line_probes"]
        self.kernel_reach_ = arrays["kernel_reach"]
        self.triplet_probes_ = arrays["triplet_probes"]
        self.networks_ = Perceptrons.restore(arrays)
        self.emulator_ = Emulator(*(arrays[part.name] for part in fields(Emulator)))

    def _copy_count(self, spectra: int) -> int:
        return min(self.reobserved, self.copies * spectra)

    def _points(self, batch: Batch) -> np.ndarray:
        """Return the PCA coefficients, transformed so that the typical distance between two training spectra is 1."""
        return batch.coefficients @ self.metric_

    def _inputs(self, batch: Batch) -> np.ndarray:
        """Return the perceptrons' inputs, of shape (spectra, features).

        They are the scaled PCA coefficients, the depths of strong metal lines, the shape of the calcium triplet, the
        observing conditions, and last the instrument. The conditions tell a network how far to trust the rest.
        """
        depths = batch.coefficients @ self.line_probes_[:-1] + self.line_probes_[-1]
        # [Fe/H] goes with the logarithm of a weak line's depth, which a network cannot learn from few stars.
        log_depths = np.arcsinh(depths / _WEAK_LINE) - 2
        triplet = np.arcsinh(batch.coefficients @ self.triplet_probes_[:-1] + self.triplet_probes_[-1])
        # The triplet is switched on only as far as the blue half of the spectrum is missing.
        triplet *= batch.gaps[:, : batch.window.bands // 2].mean(axis=1, keepdims=True)
        return np.column_stack(
            [_INPUT_SIZE * self._points(batch), log_depths, triplet, batch.conditions, batch.other_instrument]
        )

    def _mixing_weights(self, batch: Batch, by_networks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return kernel ridge's weight in the mean, and the fraction of the emulator's step to take, each (spectra, 1).

        Both fall for truncated, blurred and noisy spectra, on which only the perceptrons were trained. Both also fall
        at the edge of the training labels, where kernel ridge is biased towards the mean.
        """
        gaps = np.linalg.norm(batch.gaps * self.gap_weights_, axis=1) / _USUAL_GAPS
        blur = batch.blur / _USUAL_BLUR
        noise = batch.flux.noise() / _USUAL_NOISE
        extremeness = np.abs(by_networks).max(axis=1).clip(max=10) / self.kernel_reach_
        penalty = gaps**2 + blur**2 + noise**2 + extremeness**6
        typicality = np.exp(-penalty.astype(float))[:, None]
        kernel_share = np.where(batch.other_instrument[:, None], *self.kernel_shares_)
        return typicality * kernel_share, typicality * _STEP_TAKEN

    def _kernel_points(self, batch: Batch) -> np.ndarray:
        """Return kernel ridge's inputs: the scaled PCA coefficients, and the noise level in the blue.

        The noise is an input because the PCA's prior shrinks a noisy spectrum's coefficients towards the mean.
        """
        noise = _NOISE_SIZE * batch.conditions[:, :4].mean(axis=1)
        return np.column_stack([self._points(batch), noise])

    def _kernel_prediction(self, batch: Batch) -> np.ndarray:
        kernel = kernel_ridge.Kernel("matern", _GAMMA)
        return kernel_ridge.predict(kernel, self._kernel_points(batch), self.points_, self.dual_)

    def _fit_networks(
        self, batch: Batch, targets: np.ndarray, weights: np.ndarray, unlike_lamost: np.ndarray
    ) -> Perceptrons:
        """Train the perceptrons on the training spectra and on noisy, blurred or truncated copies of them."""
        from heliaster.spectra.preprocessing.augmentation import AT_ONCE, Reobserver

        reobserve, generator = Reobserver(batch), np.random.default_rng(self.seed)
        group_count = self._copy_count(len(batch)) // AT_ONCE
        drawn = generator.choice(len(batch), (group_count, AT_ONCE), p=weights / weights.sum())
        copies = (reobserve(rows, int(generator.integers(2**31))) for rows in drawn)
        inputs = np.vstack([self._inputs(batch), *map(self._inputs, copies)])
        rows = np.r_[np.arange(len(batch)), drawn.ravel()]

        # Some copies are marked as the opposite instrument's, so that each instrument's labels cover every kind
        # of star. Where both have similar spectra but their labels disagree, as for hot stars, LAMOST keeps its own.
        instrument = inputs[len(batch) :, -1]
        swap_probability = np.where(batch.other_instrument, 0.5 * unlike_lamost, 0.15)
        swapped = generator.random(drawn.size) < swap_probability[drawn.ravel()]
        if np.ptp(batch.other_instrument):
            instrument[:] = np.where(swapped, 1 - instrument, instrument)
        else:
            instrument[:] = batch.other_instrument[0]

        real_weights = weights * max(1, _OBSERVED * drawn.size / weights.sum())
        return Perceptrons.fit(
            inputs,
            targets[rows].astype(np.float32),
            np.r_[real_weights, np.ones(drawn.size)],
            folds=self._folds[rows],
            count=self.networks,
            hidden=self.hidden,
            steps=int(np.clip(self.passes * weights.sum() / BATCH, 300, 30_000)),
            seed=self.seed,
            learning_rate=7e-3,
        )

    def _fit_kernel(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> None:
        """Fit kernel ridge, and record how much each training star contributes to its own prediction."""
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
                _PENALTIES,
                gammas=[_GAMMA],
                fit_intercept=False,
                kernel="matern",
                loss="absolute",
                solver="exact",
            )
            ridge.fit(points[used], known, weights[used], stars[used])
            self.dual_[np.ix_(used[kept], labels)] = ridge.dual_coef_
            held_out[np.ix_(used, labels)] = known - ridge.residuals_
        self._own_contribution = np.nan_to_num(self._kernel_prediction(batch) - held_out)


def _unlike_lamost(points: np.ndarray, other_instrument: np.ndarray) -> np.ndarray:
    """Mark the spectra that are farther from any LAMOST spectrum than 95% of LAMOST's are from their neighbours."""
    lamost = points[other_instrument == 0]
    if len(lamost) < 2:
        return np.ones(len(points), bool)
    usual_distance = np.quantile(distance_to_nearest(lamost, lamost, rank=2), 0.95)
    return distance_to_nearest(points, lamost) > usual_distance
