"""The full-disk forecast for a method that forecasts only regions or HARPs.

The hazards of the regions, -log(1 - probability), are summed. The sum is too low, because flares also come
from behind the limb and from regions that have no record or number. It is therefore calibrated against every
flare in the list.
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
"""The fewest held-out issue times from which a calibration or an alert threshold is fitted."""

_PENALTY = 10


def hazard_of(probability: np.ndarray) -> np.ndarray:
    """Return the hazard, -log(1 - probability), with the probability capped at 0.999.

    The hazard is the expected number of flares of a Poisson process that has this probability of at least one
    flare.
    """
    return -np.log1p(-np.minimum(probability, 0.999))


@dataclass
class FullDisk:
    """The model that turns the regions' summed hazard into the probability of a flare anywhere on the Sun.

    The model is a logistic regression on the logarithm of the sum. That regression needs issue times at which
    training held out every region. If there were too few such times, the model multiplies the sum by a
    constant.

    Attributes
    ----------
    with_history, without_history
        Shape (targets, regressors + 1). The weights of the logistic regressions with and without the Sun's
        recent flares among their regressors.
    factor
        Shape (targets,). The constant: the ratio of the whole Sun's hazard to the regions' hazard in
        training.
    """

    with_history: np.ndarray | None = None
    without_history: np.ndarray | None = None
    factor: np.ndarray | None = None

    @classmethod
    def fit(
        cls, samples: Samples, held_out: np.ndarray, labels: np.ndarray, targets: Sequence[Target]
    ) -> Self:
        """Fit the full-disk model to the regions' held-out probabilities.

        `held_out` and `labels` have shape (samples, targets), with NaN for what is not known.
        """
        assert samples.flares is not None
        on_disk = disk_labels(samples.times, samples.flares, targets, samples.inputs.scale)
        held = held_out_times(samples, held_out)
        with_history = held & sun_history_known(samples.times, samples.flares)
        labelled_times_per_target = (~np.isnan(on_disk[with_history])).sum(axis=0)
        if labelled_times_per_target.min() < FEWEST_TIMES:
            return cls(factor=_hazard_ratio(samples, labels, on_disk))

        def weights(times: np.ndarray, history: bool) -> np.ndarray:
            pairs = zip(_regressors(samples, np.nan_to_num(held_out), history), on_disk.T, strict=True)
            return np.array(
                [fit_logistic(inputs[times], flared[times], _PENALTY) for inputs, flared in pairs]
            )

        return cls(weights(with_history, history=True), weights(held, history=False))

    def predict_proba(self, samples: Samples, probability: np.ndarray) -> np.ndarray:
        """Return the full disk's probabilities, of shape (times, targets), from the samples' (samples, targets)."""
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
        """Return the fitted arrays by name, for the model file."""
        return {name: array for name, array in vars(self).items() if array is not None}


def held_out_times(samples: Samples, held_out: np.ndarray) -> np.ndarray:
    """Return a boolean for each of `samples.times`: whether every sample at that time has a held-out probability.

    If training held out scattered regions and not blocks of time, such times occur only on a nearly empty
    Sun. They would bias the calibration, so the result is then False throughout.
    """
    is_held = pd.Series(~np.isnan(held_out).any(axis=1))
    all_held = is_held.groupby(samples.issue_times).all()
    if all_held.reindex(samples.issue_times).sum() < is_held.sum() / 2:
        return np.zeros(len(samples.times), bool)
    # A time with no region counts as held out if the time before it was, and the summaries show a spotless Sun.
    marked = all_held.reindex(samples.times, method="ffill", fill_value=False).to_numpy(bool)
    return marked & (np.isin(samples.times, all_held.index) | samples.spotless)


def _summed_hazards(samples: Samples, probability: np.ndarray) -> np.ndarray:
    """Return the sum of the samples' hazards at each issue time, with shape (times, targets)."""
    time_index = np.searchsorted(samples.times, samples.issue_times)
    hazards = hazard_of(probability)
    if samples.by == "region":
        return group_sums(hazards, time_index, len(samples.times))
    # A HARP whose records have stopped, while other HARPs' records go on, has left the disk or has merged.
    age, series = samples.record_age, samples.table["series"]
    present = age <= age.groupby([time_index, series]).transform("min") + STALE_AFTER
    # The near-real-time and definitive series show the same regions, so the larger of their sums is taken.
    is_nrt = series == NRT
    sums = [
        group_sums(hazards * (present & own).to_numpy()[:, None], time_index, len(samples.times))
        for own in (is_nrt, ~is_nrt)
    ]
    return np.maximum(*sums)


def _regressors(samples: Samples, probability: np.ndarray, history: bool) -> list[np.ndarray]:
    """Return the full disk's regressors for each target, each with shape (times, regressors).

    The regressors are the log of the summed hazard, whether the records are near-real-time, and with
    `history` the features of the Sun's recent flares.
    """
    shared = [np.isin(samples.times, samples.issue_times[samples.table["series"] == NRT])]
    if history and samples.flares is not None:
        shared.append(sun_features(samples.times, samples.flares).to_numpy())
    log_hazards = np.log(_summed_hazards(samples, probability) + 1e-4)
    return [np.column_stack([log_hazard, *shared]) for log_hazard in log_hazards.T]


def _hazard_ratio(samples: Samples, labels: np.ndarray, on_disk: np.ndarray) -> np.ndarray:
    """Return the whole Sun's observed hazard divided by that of the samples' regions, for each target."""
    in_regions = pd.DataFrame(labels).groupby(samples.issue_times).max().reindex(samples.times).to_numpy()
    known = ~np.isnan(in_regions + on_disk)

    def hazard(outcomes: np.ndarray) -> np.ndarray:
        flaring_times = np.sum(outcomes, axis=0, where=known)
        # The added half keeps the frequency above zero for a class that never flared.
        return hazard_of((flaring_times + 0.5) / (known.sum(axis=0) + 1))

    return np.maximum(hazard(on_disk) / hazard(in_regions), 1)
