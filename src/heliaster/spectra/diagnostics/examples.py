"""Training examples for the error and flag networks: held-out spectra as observed, as copies, and as altered copies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np
import pandas as pd

from heliaster.spectra.diagnostics.checks import CAUSES, NEIGHBOURS, CheckInputs
from heliaster.spectra.diagnostics.residuals import Residuals
from heliaster.spectra.preprocessing.alterations import ALTERATIONS, Alterations
from heliaster.spectra.preprocessing.augmentation import AT_ONCE, Reobserver
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.regression.emulator import Emulator
from heliaster.spectra.regression.neighbours import distance_to_nearest, label_weights

HeldOutPredictor: TypeAlias = Callable[[Batch, np.ndarray], np.ndarray]
"""Predicts the labels of copies of training spectra, given the originals' rows, with each star held out."""

FOLDS = 5


@dataclass(frozen=True)
class Examples:
    """Examples from which the error and flag networks learn.

    Attributes
    ----------
    inputs : CheckInputs
        The networks' inputs, with a row for each example.
    rows : ndarray of shape (examples,)
        The index of the training spectrum from which each example was made.
    causes : ndarray of shape (examples,)
        For altered copies, the index in `CAUSES` of the flag that each deserves. Otherwise it is empty.
    """

    inputs: CheckInputs
    rows: np.ndarray
    causes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def joined(cls, parts: "list[Examples]") -> "Examples":
        """Concatenate several sets of examples."""
        inputs = CheckInputs(
            np.concatenate([part.inputs.context for part in parts]),
            np.concatenate([part.inputs.misfits for part in parts]),
            np.concatenate([part.inputs.patterns for part in parts]),
        )
        rows = np.concatenate([part.rows for part in parts])
        return cls(inputs, rows, np.concatenate([part.causes for part in parts]))


@dataclass
class HeldOutStars:
    """The training spectra, with their known labels and a method's cross-validated predictions.

    Attributes
    ----------
    targets, held_out : ndarray of shape (spectra, labels)
        The known and the predicted labels, standardised. A missing known label is NaN.
    stars, folds, weights : ndarray of shape (spectra,)
        Each spectrum's star, cross-validation fold and weight. All the spectra of a star share a fold.
    companions : ndarray of shape (spectra,)
        The relative probability with which each spectrum is drawn as the companion in a simulated binary.
    """

    batch: Batch
    targets: np.ndarray
    held_out: np.ndarray
    stars: np.ndarray
    folds: np.ndarray
    weights: np.ndarray
    companions: np.ndarray

    def __post_init__(self) -> None:
        coefficients = self.batch.coefficients
        filled = np.where(np.isnan(self.targets), self.held_out, self.targets)
        self.known = coefficients, filled.astype(np.float32)
        distance = distance_to_nearest(coefficients, coefficients, stars=(self.stars, self.stars))
        weights = self.weights * label_weights(self.targets - self.held_out, distance) ** 2
        fit = partial(Emulator.fit, filled, coefficients, centres=Emulator.centres_of(filled, 300))
        # No star is in the fold numbered FOLDS, so the last emulator learns from every star.
        *self._emulators, self.emulator = (fit(weights * (self.folds != fold)) for fold in range(FOLDS + 1))

    @cached_property
    def label_distance(self) -> np.ndarray:
        """The distance from each spectrum's standardised labels to the fifth nearest training labels, (spectra,)."""
        return distance_to_nearest(self.known[1], self.known[1], rank=NEIGHBOURS)

    def as_observed(self) -> tuple[Residuals, CheckInputs]:
        """Compare each training spectrum with a model spectrum from an emulator that did not learn from its fold."""
        # A chunk holds the spectra of one fold among 2,000 consecutive rows, which bounds the memory.
        chunks = np.arange(len(self.batch)) // 2000 * FOLDS + self.folds
        parts = []
        for chunk in np.unique(chunks):
            held = chunks == chunk
            part = Residuals.of(self.batch[held], self.held_out[held], self._emulators[chunk % FOLDS])
            parts.append(vars(part).values())
        original_order = np.argsort(np.argsort(chunks, kind="stable"))
        residuals = Residuals(
            *(np.concatenate(column)[original_order] for column in zip(*parts, strict=True))
        )
        inputs = CheckInputs.of(self.batch, self.held_out, residuals, self.known, (self.stars, self.stars))
        return residuals, inputs

    def pairs(self, predict: HeldOutPredictor, copies: int) -> Iterator[tuple[Examples, Examples]]:
        """Yield about `copies` noisy copies of training spectra in groups, each beside its altered version."""
        reobserve, generator = Reobserver(self.batch), np.random.default_rng(1)
        noise = self.batch.flux.noise()
        companions = self.companions / (1 + (noise / np.median(noise)) ** 4)
        shares = np.cumsum([share for _, share, _ in ALTERATIONS])
        for number in range(max(copies // AT_ONCE, 4 * FOLDS)):
            fold = number % FOLDS
            rows = generator.choice(np.flatnonzero(self.folds == fold), AT_ONCE)
            # Steps of the golden ratio give each kind of alteration its share, even among a few draws.
            cause, _, alter = ALTERATIONS[np.searchsorted(shares, number * 0.618034 % 1 * shares[-1])]
            others = reobserve.light(generator.choice(len(noise), AT_ONCE, p=companions / companions.sum()))
            seed = int(generator.integers(2**31))
            plain = reobserve(rows, seed)
            altered = reobserve(rows, seed, partial(alter, Alterations(self.batch.window, others, generator)))
            causes = np.full(AT_ONCE, CAUSES.index(cause))
            yield (
                Examples(self._check_inputs(plain, rows, predict), rows),
                Examples(self._check_inputs(altered, rows, predict), rows, causes),
            )

    def _check_inputs(self, copies: Batch, rows: np.ndarray, predict: HeldOutPredictor) -> CheckInputs:
        """Measure copies of the training spectra in `rows`, which share a fold, and return the networks' inputs."""
        predicted = predict(copies, rows)
        residuals = Residuals.of(copies, predicted, self._emulators[self.folds[rows[0]]])
        return CheckInputs.of(copies, predicted, residuals, self.known, (self.stars[rows], self.stars))


def companion_weights(labels: pd.DataFrame) -> np.ndarray:
    """Return the relative probability of drawing each star as the companion in a simulated binary.

    Most companions are dwarfs, and they are spread about evenly over the spectral types from M to A.
    """
    if "teff" not in labels or "logg" not in labels:
        return np.ones(len(labels))
    labels = labels.fillna(labels.median())
    teff_bin = labels["teff"].clip(upper=7500) // 500
    is_dwarf = labels["logg"] > 3.5
    rarity = 1 / (labels.groupby([teff_bin, is_dwarf])["teff"].transform("size") + 20)
    return (rarity * np.where(is_dwarf, 1, 0.15) * np.where(labels["teff"] > 7500, 2.5, 1)).to_numpy()
