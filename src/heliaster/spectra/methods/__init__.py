"""Regressions from spectra to labels, and what one of your own has to provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from heliaster.core.methods import BaseMethod, Registry
from heliaster.errors import InputError
from heliaster.spectra.preprocessing.batch import Batch

METHODS: "Registry[Method]" = Registry(
    "spectra",
    {
        "ensemble": f"{__name__}.ensemble:RidgeAndNetworks",
        "paper": f"{__name__}.paper:Paper",
        "svr": f"{__name__}.svr:Svr",
    },
)
register = METHODS.register
FEWEST_STARS = 20


@dataclass
class Method(BaseMethod, ABC):
    """A regression whose fields are its settings. The arrays whose names end in `_` are what its file stores.

    >>> from heliaster import spectra
    >>> @spectra.register("least-squares")
    ... class LeastSquares(spectra.Method):
    ...     def fit(self, batch, targets, stars, weights):
    ...         self.slopes_ = np.linalg.lstsq(batch.coefficients, targets)[0]
    ...         return self
    ...
    ...     def predict(self, batch):
    ...         return batch.coefficients @ self.slopes_
    >>> spectra.train("demo/spectra/simulated", "demo/spectra/simulated/labels.csv", method="least-squares")
    <StellarModel least-squares: teff, logg, feh from 80 spectra>
    """

    registry = METHODS
    log_temperature: ClassVar[bool] = False
    takes_missing_labels: ClassVar[bool] = False

    @abstractmethod
    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        """Learn standardised `targets` (spectra, labels). `stars` numbers the stars from zero.

        If the class sets `takes_missing_labels`, a target may be NaN. Otherwise it gets only complete stars.
        A method that gets held-out predictions on the way leaves them in `held_out_`.
        """

    @abstractmethod
    def predict(self, batch: Batch) -> np.ndarray:
        """Return standardised labels, (spectra, labels)."""

    def fit_predict(
        self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Fit, and return a prediction for each training spectrum that was made without its star."""
        complete = np.isfinite(targets).all(axis=1)
        if not (self.takes_missing_labels or complete.all()):
            return self._fit_predict_complete(batch, targets, stars, weights, complete)
        self.fit(batch, targets, stars, weights)
        if "held_out_" in vars(self):
            return vars(self).pop("held_out_")
        held_out, folds = np.empty_like(targets), folds_by_star(stars, 5, seed=0)
        for held in (folds == fold for fold in range(5)):
            fresh, others = replace(self), np.unique(stars[~held], return_inverse=True)[1]
            fresh.fit(batch[~held], targets[~held], others, weights[~held])
            held_out[held] = fresh.predict(batch[held])
        return held_out

    def _fit_predict_complete(
        self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray, complete: np.ndarray
    ) -> np.ndarray:
        """Do the same for a method that learns only from the spectra that have every label."""
        numbers = np.unique(stars[complete], return_inverse=True)[1]
        if len(np.unique(numbers)) < FEWEST_STARS:
            raise InputError(
                f"The method {self.name} needs {FEWEST_STARS} stars that have every label. Choose fewer labels."
            )
        held_out = np.empty_like(targets)
        held_out[complete] = self.fit_predict(batch[complete], targets[complete], numbers, weights[complete])
        held_out[~complete] = self.predict(batch[~complete])
        return held_out

    def copies_for_checks(self, spectra: int) -> int:
        """Return how many copies of the training `spectra` the checks may learn from, by `predict_held_out`."""
        return 0

    def predict_held_out(self, copies: Batch, rows: np.ndarray) -> np.ndarray:
        """After `fit`, predict re-observations of the training spectra in `rows`, each without its star."""
        raise NotImplementedError


def folds_by_star(stars: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return a fold number for each spectrum, the same for all visits of a star."""
    return np.random.default_rng(seed).permutation(stars.max() + 1)[stars] % count


def label_groups(targets: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Group the labels that the same spectra have. Return a mask of spectra and a mask of labels for each group."""
    patterns, group_of_label = np.unique(np.isfinite(targets).T, axis=0, return_inverse=True)
    return [(patterns[group], group_of_label.ravel() == group) for group in np.argsort(-patterns.sum(axis=1))]


def sample_of_stars(stars: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Mark all the spectra of at most `most` stars, drawn at random."""
    return folds_by_star(stars, stars.max() + 1, seed) < most
