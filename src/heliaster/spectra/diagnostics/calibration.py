"""Learn a method's checks from how it does on held-out stars: as observed, re-observed and altered."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import TypeAlias

import numpy as np

from heliaster.spectra.diagnostics.checks import (
    CAUSES,
    NEIGHBOURS,
    Checks,
    Evidence,
    Limits,
    doubt,
    suspicion,
)
from heliaster.spectra.diagnostics.flags import Verdict
from heliaster.spectra.diagnostics.residuals import Residuals
from heliaster.spectra.diagnostics.uncertainty import (
    ONE_SIGMA,
    error_loss,
    error_targets,
    errors_and_correlations,
)
from heliaster.spectra.preprocessing.alterations import ALTERATIONS
from heliaster.spectra.preprocessing.augmentation import AT_ONCE, MOST_BLUR, Reobserver
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.regression.emulator import Emulator, trust
from heliaster.spectra.regression.neighbours import distance_to_nearest
from heliaster.spectra.regression.perceptrons import BATCH, Perceptrons, cross_entropy

HeldOut: TypeAlias = Callable[[Batch, np.ndarray], np.ndarray]
"""From copies of training spectra and their rows to labels, each predicted without its star."""

FOLDS = 5
_FALSE_ALARMS = 0.04  # the share of the training spectra that get a cause, some of them rightly
_UNUSUAL, _LEAST_EXCESS = 0.995, np.log([3, 3, 4, 2.2])
_THINLY_COVERED = 0.98
_HARMFUL_SIGMAS = 3.0
_FEWEST_FOR_LIMIT = 100


@dataclass(frozen=True)
class _Examples:
    """Evidence on spectra that come from training `rows`, with the numbers of their `CAUSES` if they were altered."""

    evidence: Evidence
    rows: np.ndarray
    causes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def joined(cls, parts: "list[_Examples]") -> "_Examples":
        columns = zip(
            *([*vars(part.evidence).values(), part.rows, part.causes] for part in parts), strict=True
        )
        *evidence, rows, causes = map(np.concatenate, columns)
        return cls(Evidence(*evidence), rows, causes)


@dataclass
class Calibration:
    """A training set, with the `held_out` labels of a method.

    Attributes
    ----------
    targets, published, held_out : (spectra, labels), standardised. Errors are learned against `published`.
    stars, folds, weights : (spectra,). The folds are `FOLDS` in number, and keep a star's visits together.
    companions : (spectra,) how likely each is to be another star's companion, in proportion.
    """

    batch: Batch
    targets: np.ndarray
    published: np.ndarray
    held_out: np.ndarray
    stars: np.ndarray
    folds: np.ndarray
    weights: np.ndarray
    companions: np.ndarray

    def __post_init__(self) -> None:
        coefficients = self.batch.coefficients
        self._training = coefficients, self.targets.astype(np.float32)
        distance = distance_to_nearest(coefficients, coefficients, stars=(self.stars, self.stars))
        weights = self.weights * trust(self.targets - self.held_out, distance) ** 2
        fit = partial(
            Emulator.fit, self.targets, coefficients, centres=Emulator.centres_of(self.targets, 300)
        )
        *self._emulators, self._emulator = (fit(weights * (self.folds != fold)) for fold in range(FOLDS + 1))

    def checks(self, predict: HeldOut | None, copies: int) -> tuple[Checks, Verdict]:
        """Return the checks, and what they say of each training spectrum without having seen its star.

        With `predict`, they also learn from about that many `copies` and as many altered ones.
        """
        batch, count, first = self.batch, self.targets.shape[1], slice(len(self.batch))
        residuals = self._held_out_residuals()
        observed = Evidence.of(batch, self.held_out, residuals, self._training, (self.stars, self.stars))
        pairs = list(self._pairs(predict, copies)) if predict else []
        unaltered = _Examples.joined(
            [_Examples(observed, np.arange(len(batch))), *(plain for plain, _ in pairs)]
        )
        evidence, folds = unaltered.evidence, self.folds[unaltered.rows]
        # The spectra as observed are few, but they alone are real, and so count for more.
        weights = np.ones(len(folds))
        weights[first] = max(1, 0.6 * len(folds) / len(batch))
        steps = int(np.clip(3 * len(folds) / BATCH, 150, 3000))

        usual = Perceptrons.fit(
            evidence.setting,
            evidence.misfits,
            weights,
            folds=folds,
            count=FOLDS,
            hidden=(32, 32),
            steps=steps,
        )
        excess = evidence.misfits - usual.held_out(evidence.setting, folds)
        inputs, misses = (
            evidence.for_errors(excess),
            evidence.setting[:, :count] - self.published[unaltered.rows],
        )
        errors = self._fit_errors(inputs, misses, weights, unaltered.rows, steps)

        causes, odds, harm = None, None, np.zeros(count)
        if pairs:
            sigma = errors_and_correlations(errors.held_out(inputs, folds), count)[0]
            altered = _Examples.joined([altered for _, altered in pairs])
            causes, harm = _fit_causes(unaltered, altered, self.folds, usual, sigma, steps)
            odds = causes.held_out(evidence.for_causes(excess), folds)
        own_odds = None if odds is None else odds[first]
        limits = self._limits(excess[first], own_odds, observed.setting[:, -1])
        added = harm * doubt(odds, limits, evidence.setting[:, -2])
        if pairs:
            # Doubt widens the errors later, so they are learned again for what it leaves uncovered.
            left = np.sign(misses) * np.sqrt(np.maximum(misses**2 - added**2, 0.3 * misses**2))
            errors = self._fit_errors(inputs, left, weights, unaltered.rows, 2 * steps)

        # Last, scale the errors so that 68% of the training spectra lie within them.
        sigma, correlations = errors_and_correlations(errors.held_out(inputs[first], self.folds), count)
        for _ in range(4):
            factor = np.quantile(
                np.abs(misses[first]) / np.hypot(sigma, added[first]), ONE_SIGMA, axis=0
            ).clip(0.5, 2)
            errors.layers[-1][:, -1, :count] += np.log(factor)
            sigma *= factor
        checks = Checks(self._emulator, usual, errors, causes, limits, harm, *self._training)
        flags = checks.flags(batch, self.held_out, excess[first], own_odds, observed.setting[:, -1])
        return checks, Verdict(residuals, np.hypot(sigma, added[first]), correlations, flags)

    def _held_out_residuals(self) -> Residuals:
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
        return Residuals(*(np.concatenate(column)[back] for column in zip(*parts, strict=True)))

    def _pairs(self, predict: HeldOut, copies: int) -> Iterator[tuple[_Examples, _Examples]]:
        """Yield copies of training spectra, and the same copies altered."""
        reobserve, generator = Reobserver(self.batch), np.random.default_rng(1)
        noise = self.batch.flux.noise()[:, 0]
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
            altered = reobserve(rows, seed, partial(alter, others=others, generator=generator))
            causes = np.full(AT_ONCE, CAUSES.index(cause))
            yield (
                _Examples(self._evidence(plain, rows, predict), rows),
                _Examples(self._evidence(altered, rows, predict), rows, causes),
            )

    def _evidence(self, copies: Batch, rows: np.ndarray, predict: HeldOut) -> Evidence:
        predicted = predict(copies, rows)
        residuals = Residuals.of(copies, predicted, self._emulators[self.folds[rows[0]]])
        return Evidence.of(copies, predicted, residuals, self._training, (self.stars[rows], self.stars))

    def _fit_errors(
        self, inputs: np.ndarray, misses: np.ndarray, weights: np.ndarray, rows: np.ndarray, steps: int
    ) -> Perceptrons:
        count, first = self.targets.shape[1], slice(len(self.batch))
        # Rare kinds of star must have honest errors too, though they are few.
        gap = distance_to_nearest(self._training[1], self._training[1], rank=NEIGHBOURS)
        weights = weights * (gap / (np.median(gap) + 1e-9)).clip(1, 4)[rows]
        misses = error_targets(misses)
        # Where LAMOST has no stars of its own, another instrument's say how large its errors would be.
        foreign = np.flatnonzero(self.batch.foreign[rows] * weights)
        as_native = inputs[foreign]
        as_native[:, count + self.batch.conditions.shape[1]] = self.batch.foreign.min()
        return Perceptrons.fit(
            np.vstack([inputs, as_native]),
            np.vstack([misses, misses[foreign]]),
            np.r_[weights, 0.3 * (weights * self.weights[rows])[foreign]],
            folds=self.folds[np.r_[rows, rows[foreign]]],
            count=FOLDS,
            hidden=(32, 32),
            steps=steps,
            loss=partial(error_loss, count),
            decay=0.2,
            start=np.r_[
                np.quantile(misses[first, :count], ONE_SIGMA, axis=0), np.zeros(misses.shape[1] - count)
            ],
        )

    def _limits(self, excess: np.ndarray, odds: np.ndarray | None, gap: np.ndarray) -> Limits:
        suspicious, coverage, blur = np.zeros(2), 0.7, 0.5
        if odds is not None:
            coverage, blur = 0.45, MOST_BLUR
            for foreign in (0, 1):
                group = self.batch.foreign == foreign
                among = odds[group] if group.sum() >= _FEWEST_FOR_LIMIT else odds
                suspicious[foreign] = max(0, np.quantile(suspicion(among), 1 - _FALSE_ALARMS))
        return Limits(
            np.maximum(np.quantile(excess, _UNUSUAL, axis=0), _LEAST_EXCESS),
            suspicious,
            np.quantile(gap, _THINLY_COVERED),
            np.minimum(coverage, 0.8 * np.median(self.batch.coverage.mean(axis=1))),
            np.maximum(blur, self.batch.blur.max()),
        )


def _fit_causes(
    unaltered: _Examples,
    altered: _Examples,
    folds: np.ndarray,
    usual: Perceptrons,
    sigma: np.ndarray,
    steps: int,
) -> tuple[Perceptrons, np.ndarray]:
    """Return networks that name an alteration, and how far one usually moves the labels.

    `unaltered`, whose errors are `sigma`, holds the training spectra and then the twin of each of `altered`.
    """
    observed, count = len(folds), sigma.shape[1]
    moves = np.abs(altered.evidence.setting[:, :count] - unaltered.evidence.setting[observed:, :count])
    # An alteration that hardly moves the labels is no fault, and learning it would flag ordinary stars.
    # Emission is plain to see, and worth knowing of.
    harmful = ((moves / sigma[observed:]).max(axis=1) / _HARMFUL_SIGMAS) ** 4
    harmful = harmful.clip(0.3 * (altered.causes == CAUSES.index("emission")), 1)
    both = _Examples.joined([unaltered, altered])
    evidence, folds = both.evidence, folds[both.rows]
    inputs = evidence.for_causes(evidence.misfits - usual.held_out(evidence.setting, folds))
    # Without noise on its inputs, a network learns the training stars by heart.
    jitter = np.full(inputs.shape[1], 0.1, np.float32)
    jitter[-evidence.patterns.shape[1] :] = 0.33
    networks = Perceptrons.fit(
        inputs,
        np.eye(len(CAUSES) + 1, dtype=np.float32)[np.r_[np.zeros(len(sigma), int), altered.causes + 1]],
        np.r_[np.full(observed, max(1, len(moves) / observed / 4)), np.ones(len(moves)), harmful],
        folds=folds,
        count=FOLDS,
        hidden=(128, 64) if steps > 1000 else (48,),
        steps=4 * steps,
        loss=cross_entropy,
        decay=0.15,
        jitter=jitter,
    )
    return networks, np.average(moves.clip(max=np.quantile(moves, 0.8, axis=0)), axis=0, weights=harmful)
