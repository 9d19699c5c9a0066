"""From a method's scores to probabilities, fitted on regions that it did not learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.errors import InputError
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.splits import group_folds, region_groups
from heliaster.flares.methods.logistic_fit import fit_logistic, logit, sigmoid

_ONE_HELD_OUT_IN = 5
_LEAST_SLOPE = 0.01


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

    def dump(self) -> dict[str, np.ndarray]:
        return {"calibration": np.array([self.slope, self.intercept])}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(*arrays["calibration"].reshape(2))


def regions_to_hold_out(samples: Samples, flared: np.ndarray, seed: int) -> np.ndarray:
    """Mark the samples of a fifth of the regions, or of more where fewer than five flared."""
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


def placed(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return (samples, targets) with `values` in the mask `rows`, and NaN elsewhere."""
    whole = np.full((len(rows), values.shape[1]), np.nan)
    whole[rows] = values
    return whole
