"""Calibrate a method's scores into probabilities by Platt scaling, fitted to samples that the method has not seen."""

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
    """The logistic curve that turns a score into a flare probability: sigmoid(slope * score + intercept)."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, scores: np.ndarray, flared: np.ndarray) -> Self:
        """Fit the curve by logistic regression, to one score and one label of 0 or 1 for each sample."""
        slope, intercept = fit_logistic(scores[:, None], flared)
        if slope < _LEAST_SLOPE:
            # A negative slope comes from a few unusual regions. It shows that the scores have little skill, and
            # not that a low score means a high risk, so the curve is made nearly flat.
            return cls(_LEAST_SLOPE, logit(flared.mean()) - _LEAST_SLOPE * scores.mean())
        return cls(slope, intercept)

    def probability(self, scores: np.ndarray) -> np.ndarray:
        """Return the calibrated flare probability for each score."""
        return sigmoid(self.slope * scores + self.intercept)

    def score(self, probability: np.ndarray) -> np.ndarray:
        """Return the score that gives each calibrated probability. This is the inverse of `probability`."""
        return (logit(probability) - self.intercept) / self.slope


def fit_scalings(scores: np.ndarray, labels: np.ndarray, held: np.ndarray, main: int) -> list[PlattScaling]:
    """Fit a Platt scaling for each target to the held-out samples.

    A target with fewer than 20 held-out samples of either outcome borrows the main target's curve. Its intercept is
    then shifted by the difference between the two targets' log odds of a flare.

    Parameters
    ----------
    scores
        The scores of the held-out samples, of shape (held-out samples, targets).
    labels
        The labels of all the samples, of shape (samples, targets).
    held
        A boolean mask of the held-out samples.
    main
        The column of the main target.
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
    """Turn (samples, targets) scores into calibrated probabilities, using one Platt scaling for each target."""
    columns = [scaling.probability(column) for scaling, column in zip(scalings, scores.T, strict=True)]
    return np.column_stack(columns)


def scalings_as_array(scalings: Sequence[PlattScaling]) -> np.ndarray:
    """Return the slope and intercept of each target's Platt scaling as a (targets, 2) array, for a model file."""
    return np.array([[scaling.slope, scaling.intercept] for scaling in scalings])


def scalings_from_array(array: np.ndarray, targets: int) -> list[PlattScaling]:
    """Rebuild each target's Platt scaling from the array of slopes and intercepts in a model file."""
    return [PlattScaling(slope, intercept) for slope, intercept in array.reshape(targets, 2)]


def regions_to_hold_out(samples: Samples, flared: np.ndarray, seed: int) -> np.ndarray:
    """Return a boolean mask of the training samples to hold out for calibration, which are about a fifth of them.

    Samples of HARPs are held out as whole active regions. Samples of NOAA regions are held out as whole blocks of
    time, so that the full-disk forecast can be calibrated on the same blocks. If only n < 5 regions or blocks had a
    flare, 1/n of the data is held out, so that the held-out part still has a flare.
    """
    if samples.by == "region":
        times = samples.issue_times
        groups = time_blocks(times, times.min(), times.max(), fewest=2 * _ONE_HELD_OUT_IN)
    else:
        groups = region_groups(samples.table)
    flaring_group_count = len(np.unique(groups[flared == 1]))
    folds = np.clip(flaring_group_count, 1, _ONE_HELD_OUT_IN)
    return group_folds(groups, flared, folds, seed) == 0


def check_both_outcomes(method: str, flared: np.ndarray, held: np.ndarray) -> None:
    """Raise an `InputError` unless the held-out samples and the others each include a flare and a quiet case."""
    if min(len(np.unique(flared[part])) for part in (held, ~held)) < 2:
        raise InputError(
            f"The method {method} needs samples with and without a flare, both in the regions that it learns from "
            "and in the regions that it holds out to set its alert threshold. Give more regions, of which at least "
            "two flared."
        )


def expand_to_all_rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return a (samples, targets) array with `values` in the rows that the mask `rows` marks, and NaN elsewhere."""
    whole = np.full((len(rows), values.shape[1]), np.nan)
    whole[rows] = values
    return whole
