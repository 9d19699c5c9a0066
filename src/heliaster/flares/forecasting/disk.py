"""The full-disk forecast of a method that forecasts only regions or HARPs.

The regions' hazards, -log(1 - p), add up. That sum runs low, because flares also come from behind the limb and
from regions that have no record or number. So the sum is calibrated against every listed flare.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.data.series import NRT
from heliaster.flares.features.history import sun_features, sun_history_known
from heliaster.flares.features.labels import Target, disk_labels
from heliaster.flares.features.regions import group_sums
from heliaster.flares.features.samples import STALE_AFTER, Samples
from heliaster.flares.methods.logistic_fit import fit_logistic, logits_of, sigmoid

FEWEST_TIMES = 30
"""A calibration or a threshold of the full disk needs this many issue times."""

_PENALTY = 10


def hazard_of(probability: np.ndarray) -> np.ndarray:
    """Return -log(1 - p): the mean number of flares of a Poisson process that gives at least one with that chance."""
    return -np.log1p(-np.minimum(probability, 0.999))


@dataclass
class FullDisk:
    """Either a logistic regression on the logarithm of the summed hazard, or a plain factor on that hazard.

    Attributes
    ----------
    with_history, without_history : (targets, inputs + 1) logistic weights, with and without the whole Sun's recent
        flares. They need issue times at which every region was held out in training.
    factor : (targets,) the ratio of the whole Sun's hazard to that of the regions, where there were too few such times.
    """

    with_history: np.ndarray | None = None
    without_history: np.ndarray | None = None
    factor: np.ndarray | None = None

    @classmethod
    def fit(
        cls, samples: Samples, held_out: np.ndarray, labels: np.ndarray, targets: Sequence[Target]
    ) -> Self:
        """Fit to the (samples, targets) `held_out` probabilities and `labels`, either of which may be NaN."""
        assert samples.flares is not None
        on_disk = disk_labels(samples.times, samples.flares, targets, samples.inputs.scale)
        held = held_out_times(samples, held_out)
        with_history = held & sun_history_known(samples.times, samples.flares)
        if (~np.isnan(on_disk[with_history])).sum(axis=0).min() < FEWEST_TIMES:
            return cls(factor=_hazard_ratio(samples, labels, on_disk))

        def weights(times: np.ndarray, history: bool) -> np.ndarray:
            pairs = zip(_regressors(samples, np.nan_to_num(held_out), history), on_disk.T, strict=True)
            return np.array(
                [fit_logistic(inputs[times], flared[times], _PENALTY) for inputs, flared in pairs]
            )

        return cls(weights(with_history, history=True), weights(held, history=False))

    def predict_proba(self, samples: Samples, probability: np.ndarray) -> np.ndarray:
        """Return the (times, targets) probabilities of the full disk, from those of all the samples."""
        if self.with_history is None or self.without_history is None:
            return -np.expm1(-_summed_hazards(samples, probability) * self.factor)

        def logits(weights: np.ndarray, history: bool) -> np.ndarray:
            return np.column_stack(list(map(logits_of, _regressors(samples, probability, history), weights)))

        result = logits(self.without_history, history=False)
        has_history = sun_history_known(samples.times, samples.flares)
        if has_history.any():
            result[has_history] = logits(self.with_history, history=True)[has_history]
        return sigmoid(result)

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays to store."""
        return {name: array for name, array in vars(self).items() if array is not None}


def held_out_times(samples: Samples, held_out: np.ndarray) -> np.ndarray:
    """Mark those of `samples.times` at which every sample has a held-out probability.

    If only scattered regions were held out, such times are those of a nearly empty Sun, and none is marked.
    """
    is_held = pd.Series(~np.isnan(held_out).any(axis=1))
    whole = is_held.groupby(samples.issue_times).all()
    if whole.reindex(samples.issue_times).sum() < is_held.sum() / 2:
        return np.zeros(len(samples.times), bool)
    # A time without any region goes with the time before it, provided that the summaries show a spotless Sun.
    marked = whole.reindex(samples.times, method="ffill", fill_value=False).to_numpy(bool)
    return marked & (np.isin(samples.times, whole.index) | samples.spotless)


def _summed_hazards(samples: Samples, probability: np.ndarray) -> np.ndarray:
    """Return the (times, targets) sum of the samples' hazards."""
    time_index = np.searchsorted(samples.times, samples.issue_times)
    hazards = hazard_of(probability)
    if samples.by == "region":
        return group_sums(hazards, time_index, len(samples.times))
    # A HARP whose records stopped while those of the others went on has left the disc, or has merged.
    age, series = samples.record_age, samples.table["series"]
    present = age <= age.groupby([time_index, series]).transform("min") + STALE_AFTER
    # The two series show the same Sun, so they are not added.
    is_nrt = series == NRT
    sums = [
        group_sums(hazards * (present & own).to_numpy()[:, None], time_index, len(samples.times))
        for own in (is_nrt, ~is_nrt)
    ]
    return np.maximum(*sums)


def _regressors(samples: Samples, probability: np.ndarray, history: bool) -> list[np.ndarray]:
    """Return each target's (times, inputs): the log hazard, whether the records are NRT, and any flare `history`."""
    shared = [np.isin(samples.times, samples.issue_times[samples.table["series"] == NRT])]
    if history and samples.flares is not None:
        shared.append(sun_features(samples.times, samples.flares).to_numpy())
    log_hazards = np.log(_summed_hazards(samples, probability) + 1e-4)
    return [np.column_stack([log_hazard, *shared]) for log_hazard in log_hazards.T]


def _hazard_ratio(samples: Samples, labels: np.ndarray, on_disk: np.ndarray) -> np.ndarray:
    """Return how much more often the whole Sun flared than any of the samples did, as a ratio of hazards."""
    in_regions = pd.DataFrame(labels).groupby(samples.issue_times).max().reindex(samples.times).to_numpy()
    known = ~np.isnan(in_regions + on_disk)

    def hazard(outcomes: np.ndarray) -> np.ndarray:
        return hazard_of((np.sum(outcomes, axis=0, where=known) + 0.5) / (known.sum(axis=0) + 1))

    return np.maximum(hazard(on_disk) / hazard(in_regions), 1)
