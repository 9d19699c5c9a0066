"""The full-disk forecast.

Combining regions as if they were all there is runs low, since flares also come from behind the limb and
from regions with no record. So the combination is recalibrated against every listed flare, beside the
whole Sun's recent activity.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.series import NRT
from heliaster.flares.features.history import sun_features, sun_history_known
from heliaster.flares.features.labels import Target, consistent, disk_labels
from heliaster.flares.features.samples import STALE_AFTER, Samples
from heliaster.flares.methods.logistic_fit import fit_logistic, logits_of, sigmoid
from heliaster.flares.methods.thresholds import rate_thresholds

_PENALTY = 10
_FEWEST_TIMES = 30


@dataclass(frozen=True)
class Disks:
    """The regions of each issue time, taken together.

    Attributes
    ----------
    table : `issue_time`, `series`, the number of `regions` and the newest record's `record_age`.
    hazard, highest : (disks, targets), the sum of -log(1 - p) over the regions and their highest p.
    """

    table: pd.DataFrame
    hazard: np.ndarray
    highest: np.ndarray
    flares: FlareList | None

    @classmethod
    def of(cls, samples: Samples, probability: np.ndarray) -> Self:
        rows = samples.table.assign(record_age=samples.record_age)
        groups = rows.groupby(["issue_time", "series"])
        # A HARP whose records stopped while others went on has left the disc or merged.
        present = rows["record_age"] <= groups["record_age"].transform("min") + STALE_AFTER
        hazard = -np.log1p(-np.minimum(probability, 0.999)) * present.to_numpy()[:, None]
        disk = groups.ngroup()
        return cls(
            groups.agg(regions=("harpnum", "size"), record_age=("record_age", "min")).reset_index(),
            pd.DataFrame(hazard).groupby(disk).sum().to_numpy(),
            pd.DataFrame(probability).groupby(disk).max().to_numpy(),
            samples.flares,
        )

    @property
    def times(self) -> np.ndarray:
        return self.table["issue_time"].to_numpy()

    @property
    def has_history(self) -> np.ndarray:
        return sun_history_known(self.times, self.flares)

    def inputs(self, with_history: bool) -> list[np.ndarray]:
        """Return each target's (disks, inputs), the regions' combination first."""
        shared = [(self.table["series"] == NRT).to_numpy()]
        if with_history and self.flares is not None:
            shared.append(sun_features(self.times, self.flares).to_numpy())
        return [np.column_stack([np.log(hazard + 1e-4), *shared]) for hazard in self.hazard.T]


@dataclass
class DiskModel:
    """Logistic weights, (targets, inputs + 1), with and without the Sun's flare history."""

    with_history: np.ndarray
    without_history: np.ndarray
    thresholds: np.ndarray

    @classmethod
    def fit(cls, disks: Disks, targets: Sequence[Target], scale: str) -> Self | None:
        """Fit to regions' out-of-sample probabilities. Return None if too few times have labels and history."""
        assert disks.flares is not None
        labels = disk_labels(disks.times, disks.flares, targets, scale)
        with_history = np.where(disks.has_history[:, None], labels, np.nan)
        if (~np.isnan(with_history)).sum(axis=0).min() < _FEWEST_TIMES:
            return None

        def weights(inputs: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
            return np.array([fit_logistic(x, y, _PENALTY) for x, y in zip(inputs, labels.T, strict=True)])

        return cls(
            weights(disks.inputs(with_history=True), with_history),
            weights(disks.inputs(with_history=False), labels),
            rate_thresholds(disks.table, labels),
        )

    def predict_proba(self, disks: Disks, targets: Sequence[Target]) -> np.ndarray:
        """Return (disks, targets) probabilities, never below that of the likeliest region."""

        def logits(inputs: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
            return np.column_stack([logits_of(x, w) for x, w in zip(inputs, weights, strict=True)])

        result, known = logits(disks.inputs(with_history=False), self.without_history), disks.has_history
        if known.any():
            result[known] = logits(disks.inputs(with_history=True), self.with_history)[known]
        return consistent(np.maximum(sigmoid(result), disks.highest), targets)

    def dump(self) -> dict[str, np.ndarray]:
        return {f"disk_{field.name}": getattr(self, field.name) for field in fields(self)}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self | None:
        if "disk_thresholds" not in arrays:
            return None
        return cls(*(arrays[f"disk_{field.name}"] for field in fields(cls)))
