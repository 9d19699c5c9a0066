"""From a method's scores to probabilities, fitted on regions that it did not learn from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.errors import InputError
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.splits import group_folds, region_groups, time_blocks
from heliaster.flares.methods.logistic_fit import fit_logistic, logit, sigmoid

_ONE_HELD_OUT_IN = 5
_LEAST_SLOPE = 0.01
_FEWEST_OF_EACH_OUTCOME = 20


@dataclass(frozen=True)
class PlattScaling:
    """The probability of a flare as sigmoid(`slope` x score + `intercept`)."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, scores: np.ndarray, flared: np.ndarray) -> Self:
        """Fit (samples,) scores to labels of 0 or 1."""
        slope, intercept = fit_logistic(scores[:, None], flared)
        if slope < _LEAST_SLOPE:
            # A few contrary regions show that the scores tell little, not that they mean the opposite.
            return cls(_LEAST_SLOPE, logit(flared.mean()) - _LEAST_SLOPE * scores.mean())
        return cls(slope, intercept)

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(self.slope * scores + self.intercept)

    def score(self, probability: np.ndarray) -> np.ndarray:
        """Return the score that a probability stands for."""
        return (logit(probability) - self.intercept) / self.slope


def fit_scalings(scores: np.ndarray, labels: np.ndarray, held: np.ndarray, main: int) -> list[PlattScaling]:
    """Fit each target's scaling to the (held samples, targets) `scores`. `labels` are those of all the samples.

    A target that has too few flares in the mask `held` takes the `main` target's curve, moved to its own rate.
    """
    rates = (labels.sum(axis=0) + 0.5) / (len(labels) + 1)
    main_scaling = PlattScaling.fit(scores[:, main], labels[held, main])
    scalings = []
    for column, flared in enumerate(labels[held].T):
        if column == main:
            scalings.append(main_scaling)
        elif min(flared.sum(), (1 - flared).sum()) >= _FEWEST_OF_EACH_OUTCOME:
            scalings.append(PlattScaling.fit(scores[:, column], flared))
        else:
            shift = logit(rates[column]) - logit(rates[main])
            scalings.append(PlattScaling(main_scaling.slope, main_scaling.intercept + shift))
    return scalings


def scaled(scalings: Sequence[PlattScaling], scores: np.ndarray) -> np.ndarray:
    """Turn (samples, targets) scores into probabilities, each target by its own scaling."""
    return np.column_stack(
        [scaling.probability(own) for scaling, own in zip(scalings, scores.T, strict=True)]
    )


def scalings_as_array(scalings: Sequence[PlattScaling]) -> np.ndarray:
    """Return the (targets, 2) slopes and intercepts, for a model file."""
    return np.array([[scaling.slope, scaling.intercept] for scaling in scalings])


def scalings_from_array(array: np.ndarray, targets: int) -> list[PlattScaling]:
    """Take back what `scalings_as_array` gave."""
    return [PlattScaling(slope, intercept) for slope, intercept in array.reshape(targets, 2)]


def regions_to_hold_out(samples: Samples, flared: np.ndarray, seed: int) -> np.ndarray:
    """Mark the samples of a fifth of the regions, or of more where fewer than five flared.

    By region, whole stretches of time are held out, so that the full disk can be calibrated on them too.
    """
    if samples.by == "region":
        times = samples.issue_times
        groups = time_blocks(times, times.min(), times.max(), fewest=2 * _ONE_HELD_OUT_IN)
    else:
        groups = region_groups(samples.table)
    folds = np.clip(len(np.unique(groups[flared == 1])), 1, _ONE_HELD_OUT_IN)
    return group_folds(groups, flared, folds, seed) == 0


def check_both_outcomes(method: str, flared: np.ndarray, held: np.ndarray) -> None:
    """Refuse a mask of held-out samples that leaves either side with one outcome only."""
    if min(len(np.unique(flared[part])) for part in (held, ~held)) < 2:
        raise InputError(
            f"The method {method} needs samples with and without a flare, both to learn from and in other "
            "regions to set its threshold. Give more regions."
        )


def expand_to_all_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return (samples, targets) with `values` in the mask `rows`, and NaN elsewhere."""
    whole = np.full((len(rows), values.shape[1]), np.nan)
    whole[rows] = values
    return whole
