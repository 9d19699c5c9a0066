"""Regressions from spectra to labels. A module here that defines `METHOD` is a `--method`."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np

from heliaster.spectra.batch import Batch


@dataclass
class Method(ABC):
    """A regression whose fields are its settings.

    Attributes
    ----------
    learned_ : everything that `predict` needs. It is what the model file stores.
    held_out_ : (spectra, labels) predictions for the training spectra, each made without its star.
    """

    log_temperature: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.learned_: dict[str, np.ndarray] = {}
        self.held_out_ = np.empty(0)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return asdict(self)

    @abstractmethod
    def fit(self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray) -> Self:
        """Learn standardised `targets` (spectra, labels). `stars` numbers the stars from zero."""

    @abstractmethod
    def predict(self, batch: Batch) -> np.ndarray:
        """Return standardised labels, (spectra, labels)."""


def folds_by_star(stars: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return a fold number for each spectrum, the same for all visits of a star."""
    return np.random.default_rng(seed).permutation(stars.max() + 1)[stars] % count


def sample_of_stars(stars: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Mark all the spectra of at most `most` stars, drawn at random."""
    return folds_by_star(stars, stars.max() + 1, seed) < most
