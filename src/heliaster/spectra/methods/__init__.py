"""Regressions from spectra to labels, and what one of your own has to provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from heliaster.core.methods import BaseMethod, Registry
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

    @abstractmethod
    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        """Learn standardised `targets` (spectra, labels). `stars` numbers the stars from zero.

        A method that gets held-out predictions on the way leaves them in `held_out_`.
        """

    @abstractmethod
    def predict(self, batch: Batch) -> np.ndarray:
        """Return standardised labels, (spectra, labels)."""

    def fit_predict(
        self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Fit, and return a prediction for each training spectrum that was made without its star."""
        self.fit(batch, targets, stars, weights)
        if "held_out_" in vars(self):
            return vars(self).pop("held_out_")
        held_out, folds = np.empty_like(targets), folds_by_star(stars, 5, seed=0)
        for held in (folds == fold for fold in range(5)):
            fresh, others = replace(self), np.unique(stars[~held], return_inverse=True)[1]
            fresh.fit(batch[~held], targets[~held], others, weights[~held])
            held_out[held] = fresh.predict(batch[held])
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


def sample_of_stars(stars: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Mark all the spectra of at most `most` stars, drawn at random."""
    return folds_by_star(stars, stars.max() + 1, seed) < most
