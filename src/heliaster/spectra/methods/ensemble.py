"""The default method: kernel ridge and noise-trained perceptrons on the PCA coefficients, averaged and refined."""

from dataclasses import dataclass, fields
from functools import partial
from operator import call
from typing import Self

import numpy as np

from heliaster import kernel_ridge
from heliaster.core.methods import State, setting
from heliaster.core.parallel import cores, in_processes
from heliaster.errors import InputError
from heliaster.spectra.methods import Method, folds_by_star, sample_of_stars
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import NormalisedFlux
from heliaster.spectra.regression.emulator import Emulator
from heliaster.spectra.regression.neighbours import distance_to_nearest
from heliaster.spectra.regression.perceptrons import BATCH, fit_perceptrons, forward

_INPUT_SIZE = 3.0
_GAMMA = 0.22
_PENALTIES = (1e-3, 3e-3, 1e-2, 3e-2)
_MOST_COPIES = 16
_STEP_TAKEN = 0.4
_NETWORKS_AT_ONCE = 5  # more are no faster


@dataclass
class RidgeAndNetworks(Method):
    """Kernel ridge is precise where stars are many; the perceptrons cope better with noise and bad labels.

    Their mean is then moved part of the way towards the labels whose emulated spectrum fits best.

    Parameters
    ----------
    networks : each leaves out one fold of the stars, which gives held-out predictions at no further cost.
    hidden : the widths of a network's hidden layers.
    passes : how often a network sees each training star.
    reobserved : about how many noisy copies of the training spectra the networks learn from.
    kernel_stars : the most stars that kernel ridge keeps, which bounds its memory and its cost per spectrum.
    """

    networks: int = setting(10, 2, 20)
    hidden: tuple[int, ...] = (64, 64, 64, 64)
    passes: int = setting(220, 1, 100_000)
    reobserved: int = setting(30_000, 0, 2_000_000)
    kernel_stars: int = setting(6000, 10, 30_000)
    seed: int = setting(0, 0, 2**31)
    log_temperature = True

    def __post_init__(self) -> None:
        super().__post_init__()
        widths = self.hidden if isinstance(self.hidden, list | tuple) else [0]
        if not all(type(width) is int and 0 < width <= 4096 for width in widths):
            raise InputError(f"hidden cannot be {self.hidden}. Give a list of widths, such as [64,64].")
        self.learned_: dict[str, np.ndarray] = {}

    def dump(self) -> State:
        return self.learned_, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.learned_ = arrays

    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        self.learned_ = {"scale": np.sqrt(2 * batch.coefficients.var(axis=0).sum() + 1e-9)[None]}
        folds = folds_by_star(stars, self.networks, self.seed)
        by_networks = self._fit_networks(batch, targets, folds, weights)
        points = self._points(batch.coefficients)
        trust = _trust(targets - by_networks, distance_to_nearest(points, points, stars=stars))
        self.held_out_ = (by_networks + self._fit_kernel(points, targets, stars, weights * trust)) / 2
        strict = weights * trust**2
        for held in (folds == fold for fold in range(self.networks)):
            emulator = Emulator.fit(targets[~held], points[~held], strict[~held])
            self.held_out_[held] += _STEP_TAKEN * emulator.step(self.held_out_[held], points[held])
        self.learned_ |= vars(Emulator.fit(targets, points, strict))
        return self

    def predict(self, batch: Batch) -> np.ndarray:
        layers = [self.learned_[f"layer{place}"] for place in range(len(self.hidden) + 1)]
        by_networks = forward(layers, self._inputs(batch.coefficients, batch.flux)).mean(axis=0)
        points = self._points(batch.coefficients)
        start = (by_networks + self._by_kernel(points)) / 2
        emulator = Emulator(*(self.learned_[part.name] for part in fields(Emulator)))
        return start + _STEP_TAKEN * emulator.step(start, points)

    def _points(self, coefficients: np.ndarray) -> np.ndarray:
        """Scale coefficients so that two training spectra are typically one apart."""
        return coefficients / self.learned_["scale"]

    def _inputs(self, coefficients: np.ndarray, flux: NormalisedFlux) -> np.ndarray:
        """Add the noise level, so that the networks can learn how far to trust the coefficients."""
        return np.hstack([_INPUT_SIZE * self._points(coefficients), (np.log(flux.noise()) + 3.5) / 1.5])

    def _by_kernel(self, points: np.ndarray) -> np.ndarray:
        kernel = kernel_ridge.Kernel("matern", _GAMMA)
        return kernel_ridge.predict(kernel, points, self.learned_["points"], self.learned_["dual"])

    def _fit_networks(
        self, batch: Batch, targets: np.ndarray, folds: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Fit the networks and return their held-out predictions."""
        from heliaster.spectra.preprocessing.augmentation import reobservations

        copies = min(_MOST_COPIES, self.reobserved // len(targets) + 1)
        clean = self._inputs(batch.coefficients, batch.flux)
        noisy = reobservations(batch, copies, self.seed)
        inputs = np.vstack([clean, *(self._inputs(batch.pca.transform(flux), flux) for flux in noisy)])
        repeated = np.tile(targets.astype(np.float32), (copies + 1, 1))
        steps = int(np.clip(self.passes * weights.sum() / BATCH, 300, 30_000))
        groups = np.split(
            np.arange(self.networks), range(_NETWORKS_AT_ONCE, self.networks, _NETWORKS_AT_ONCE)
        )
        fits = (
            partial(
                fit_perceptrons,
                inputs,
                repeated,
                np.tile(weights * (folds != group[:, None]), copies + 1),
                (self.seed + group).tolist(),
                hidden=self.hidden,
                steps=steps,
            )
            for group in groups
        )
        networks = in_processes(call, fits, min(cores(), len(groups)) if steps > 1000 else 1)
        stacked = [np.concatenate(layers) for layers in zip(*networks, strict=True)]
        self.learned_ |= {f"layer{place}": layers for place, layers in enumerate(stacked)}
        return forward(stacked, clean)[folds, np.arange(len(clean))]

    def _fit_kernel(
        self, points: np.ndarray, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Fit kernel ridge and return its held-out predictions."""
        kept = sample_of_stars(stars, self.kernel_stars, self.seed)
        ridge = kernel_ridge.KernelRidgeCV(
            _PENALTIES, gammas=[_GAMMA], fit_intercept=False, kernel="matern", loss="absolute"
        )
        ridge.fit(points[kept], targets[kept], weights[kept], stars[kept])
        self.learned_ |= {"points": points[kept], "dual": ridge.dual_coef_}
        held_out = self._by_kernel(points)
        held_out[kept] = targets[kept] - ridge.residuals_
        return held_out


def _trust(residuals: np.ndarray, isolation: np.ndarray) -> np.ndarray:
    """Return weights that fall for labels that are probably wrong.

    A rare star is predicted badly even when its label is right, so it is allowed a larger residual.
    """
    surprise = np.abs(residuals) / np.maximum(isolation, np.median(isolation) + 1e-9)[:, None]
    surprise /= np.median(surprise, axis=0) + 1e-9
    return (1 + (surprise**2).mean(axis=1) / 9) ** -1.5
