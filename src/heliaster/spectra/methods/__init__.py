"""The regression methods that predict stellar labels from spectra, and the base class for a method of your own."""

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
_FOLDS = 5


@dataclass
class Method(BaseMethod, ABC):
    """The base class of a regression from prepared spectra to stellar labels.

    To add a method, subclass `Method`, write `fit` and `predict`, and decorate the class with `register`. Heliaster
    cross-validates the method, and learns its errors and flags. The class's dataclass fields are its settings. Its
    array attributes whose names end in an underscore are saved in the model file.

    Attributes
    ----------
    log_temperature : bool
        Set this class attribute to True to learn the logarithm of Teff instead of Teff.
    takes_missing_labels : bool
        Set this class attribute to True if `fit` accepts NaN in `targets`. Otherwise `fit` gets only the spectra
        that have every label.

    Examples
    --------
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
        """Learn to predict the labels from the training spectra.

        A method that computes cross-validated predictions while it fits may store them in `self.held_out_`, with the
        shape of `targets`. Heliaster then skips its own five-fold cross-validation.

        Parameters
        ----------
        batch : Batch
            The prepared spectra. `batch.coefficients` holds their PCA coefficients, of shape (spectra, components).
            `batch.flux.values` holds their normalised flux minus one, of shape (spectra, pixels).
        targets : ndarray of shape (spectra, labels)
            The known labels, standardised to a mean of 0 and a standard deviation of 1.
        stars : ndarray of shape (spectra,)
            The number of each spectrum's star, counted from zero.
        weights : ndarray of shape (spectra,)
            How much each spectrum should count.

        Returns
        -------
        Method
            The fitted method, `self`.
        """

    @abstractmethod
    def predict(self, batch: Batch) -> np.ndarray:
        """Predict the labels of prepared spectra.

        Parameters
        ----------
        batch : Batch
            The prepared spectra, as in `fit`.

        Returns
        -------
        ndarray of shape (spectra, labels)
            The labels, standardised as the `targets` of `fit` were.
        """

    def fit_predict(
        self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Fit the method, and return a prediction for each training spectrum that was made with its star held out."""
        complete = np.isfinite(targets).all(axis=1)
        if not (self.takes_missing_labels or complete.all()):
            return self._fit_predict_complete(batch, targets, stars, weights, complete)
        self.fit(batch, targets, stars, weights)
        if "held_out_" in vars(self):
            return vars(self).pop("held_out_")
        held_out = np.empty_like(targets)
        folds = folds_by_star(stars, _FOLDS, seed=0)
        for fold in range(_FOLDS):
            held = folds == fold
            training_stars = np.unique(stars[~held], return_inverse=True)[1]
            fold_method = replace(self)
            fold_method.fit(batch[~held], targets[~held], training_stars, weights[~held])
            held_out[held] = fold_method.predict(batch[held])
        return held_out

    def _fit_predict_complete(
        self, batch: Batch, targets: np.ndarray, stars: np.ndarray, weights: np.ndarray, complete: np.ndarray
    ) -> np.ndarray:
        """Run `fit_predict` on the `complete` spectra, which have every label, and then predict the other spectra."""
        numbers = np.unique(stars[complete], return_inverse=True)[1]
        if len(np.unique(numbers)) < FEWEST_STARS:
            raise InputError(
                f"The method {self.name} needs {FEWEST_STARS} stars that have every label, and there are fewer. "
                "Choose fewer labels with `targets=`, or use the default method."
            )
        held_out = np.empty_like(targets)
        held_out[complete] = self.fit_predict(batch[complete], targets[complete], numbers, weights[complete])
        held_out[~complete] = self.predict(batch[~complete])
        return held_out

    def copies_for_checks(self, spectra: int) -> int:
        """Return how many noisy copies of the training spectra the error and flag networks should learn from.

        `spectra` is the number of training spectra. A method that returns more than zero must implement
        `predict_held_out`.
        """
        return 0

    def predict_held_out(self, copies: Batch, rows: np.ndarray) -> np.ndarray:
        """Predict the labels of noisy `copies` of the training spectra at `rows`, with each copy's star held out."""
        raise NotImplementedError


def folds_by_star(stars: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Assign each spectrum at random to one of `count` folds, keeping all the spectra of a star in one fold."""
    return np.random.default_rng(seed).permutation(stars.max() + 1)[stars] % count


def label_groups(targets: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Group together the labels that are known for exactly the same spectra, so that they can be fitted together.

    Each group is a boolean mask of spectra and a boolean mask of labels. The group with most spectra comes first.
    """
    patterns, group_of_label = np.unique(np.isfinite(targets).T, axis=0, return_inverse=True)
    return [(patterns[group], group_of_label.ravel() == group) for group in np.argsort(-patterns.sum(axis=1))]


def sample_of_stars(stars: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Draw at most `most` stars at random, and return a boolean mask of all their spectra."""
    return folds_by_star(stars, stars.max() + 1, seed) < most
