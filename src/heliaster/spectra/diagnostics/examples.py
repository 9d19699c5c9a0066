"""What the checks learn from: evidence on held-out stars, as observed, re-observed and altered."""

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

HeldOut: TypeAlias = Callable[[Batch, np.ndarray], np.ndarray]
"""From copies of training spectra and their rows to labels, each predicted without its star."""

FOLDS = 5


@dataclass(frozen=True)
class Examples:
    """CheckInputs on spectra that come from training `rows`, with the numbers of their `CAUSES` if they were altered."""

    evidence: CheckInputs
    rows: np.ndarray
    causes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def joined(cls, parts: "list[Examples]") -> "Examples":
        columns = zip(
            *([*vars(part.evidence).values(), part.rows, part.causes] for part in parts), strict=True
        )
        *evidence, rows, causes = map(np.concatenate, columns)
        return cls(CheckInputs(*evidence), rows, causes)


@dataclass
class HeldOutStars:
    """A training set, with the `held_out` labels of a method.

    Attributes
    ----------
    targets, held_out : (spectra, labels), standardised. A missing target is NaN.
    stars, folds, weights : (spectra,). The folds are `FOLDS` in number, and keep a star's visits together.
    companions : (spectra,) how likely each is to be another star's companion, in proportion.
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
        *self._emulators, self.emulator = (fit(weights * (self.folds != fold)) for fold in range(FOLDS + 1))

    @cached_property
    def gap(self) -> np.ndarray:
        """(spectra,) the distance from each one's labels to those of its `NEIGHBOURS`-th nearest."""
        return distance_to_nearest(self.known[1], self.known[1], rank=NEIGHBOURS)

    def as_observed(self) -> tuple[Residuals, CheckInputs]:
        """Compare each training spectrum with a model spectrum that was made without its fold."""
        chunks = np.arange(len(self.batch)) // 2000 * FOLDS + self.folds
        parts = []
        for chunk in np.unique(chunks):
            held = chunks == chunk
            parts.append(
                vars(
                    Residuals.of(self.batch[held], self.held_out[held], self._emulators[chunk % FOLDS])
                ).values()
            )
        back = np.argsort(np.argsort(chunks, kind="stable"))
        residuals = Residuals(*(np.concatenate(column)[back] for column in zip(*parts, strict=True)))
        return residuals, CheckInputs.of(
            self.batch, self.held_out, residuals, self.known, (self.stars, self.stars)
        )

    def pairs(self, predict: HeldOut, copies: int) -> Iterator[tuple[Examples, Examples]]:
        """Yield copies of training spectra, and the same copies altered."""
        reobserve, generator = Reobserver(self.batch), np.random.default_rng(1)
        noise = self.batch.flux.noise()
        companions = self.companions / (1 + (noise / np.median(noise)) ** 4)
        shares = np.cumsum([share for _, share, _ in ALTERATIONS])
        for number in range(max(copies // AT_ONCE, 4 * FOLDS)):
            fold = number % FOLDS
            rows = generator.choice(np.flatnonzero(self.folds == fold), AT_ONCE)
            # The golden ratio gives each kind its share, even of a few draws.
            cause, _, alter = ALTERATIONS[np.searchsorted(shares, number * 0.618034 % 1 * shares[-1])]
            others = reobserve.light(generator.choice(len(noise), AT_ONCE, p=companions / companions.sum()))
            seed = int(generator.integers(2**31))
            plain = reobserve(rows, seed)
            altered = reobserve(rows, seed, partial(alter, Alterations(self.batch.window, others, generator)))
            causes = np.full(AT_ONCE, CAUSES.index(cause))
            yield (
                Examples(self._evidence(plain, rows, predict), rows),
                Examples(self._evidence(altered, rows, predict), rows, causes),
            )

    def _evidence(self, copies: Batch, rows: np.ndarray, predict: HeldOut) -> CheckInputs:
        predicted = predict(copies, rows)
        residuals = Residuals.of(copies, predicted, self._emulators[self.folds[rows[0]]])
        return CheckInputs.of(copies, predicted, residuals, self.known, (self.stars[rows], self.stars))


def companion_weights(labels: pd.DataFrame) -> np.ndarray:
    """Weigh stars as companions: mostly dwarfs, about evenly from M to A."""
    if "teff" not in labels or "logg" not in labels:
        return np.ones(len(labels))
    labels = labels.fillna(labels.median())
    kinds = [labels["teff"].clip(upper=7500) // 500, labels["logg"] > 3.5]
    rarity = 1 / (labels.groupby(kinds)["teff"].transform("size") + 20)
    return (rarity * np.where(kinds[1], 1, 0.15) * np.where(labels["teff"] > 7500, 2.5, 1)).to_numpy()
