"""The protocol that the papers' methods share: learn a score, then calibrate it on regions held out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.errors import InputError
from heliaster.flares.method import Method
from heliaster.flares.methods.logistic_fit import fit_logistic, logit, logits_of, sigmoid
from heliaster.flares.methods.thresholds import corner_threshold
from heliaster.flares.samples import Samples
from heliaster.flares.samples.splits import group_folds, region_groups

_ONE_HELD_OUT_IN = 5
_LEAST_SLOPE = 0.01


def regions_to_hold_out(samples: Samples, flared: np.ndarray, seed: int) -> np.ndarray:
    """Mark a fifth of the regions, or more where fewer than five flared."""
    groups = region_groups(samples.table)
    folds = np.clip(len(np.unique(groups[flared == 1])), 1, _ONE_HELD_OUT_IN)
    return group_folds(groups, flared, folds, seed) == 0


@dataclass
class Calibrated(Method):
    """A method for one target. A subclass provides `fit_scores` and `scores`, and extends `dump` and `restore`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.targets) != 1:
            raise InputError(f"The method {self.name} forecasts one class at one horizon. Give one target.")

    def fit_scores(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> None:
        """Learn (samples,) labels of 0 or 1 outside the mask `held`, which may only tell when to stop."""
        raise NotImplementedError

    def scores(self, samples: Samples) -> np.ndarray:
        """Return (samples,) scores that rise with the risk, about as log odds do."""
        raise NotImplementedError

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        """Learn, then calibrate and set the threshold on the mask `held_out`: by default a fifth of the regions."""
        flared = labels[:, 0]
        held = regions_to_hold_out(samples, flared, self.seed) if held_out is None else held_out
        if min(len(np.unique(flared[part])) for part in (held, ~held)) < 2:
            raise InputError(
                f"The method {self.name} needs samples with and without a flare, both to learn from and in "
                "other regions to set its threshold. Give more regions."
            )
        self.fit_scores(samples, flared, held)
        scores = self.scores(samples[held])
        self.calibration_ = fit_logistic(scores[:, None], flared[held])
        if self.calibration_[0] < _LEAST_SLOPE:
            # A few contrary regions show that the scores tell little, not that they mean the opposite.
            intercept = logit(flared[held].mean()) - _LEAST_SLOPE * scores.mean()
            self.calibration_ = np.array([_LEAST_SLOPE, intercept])
        self.thresholds_ = np.array([corner_threshold(flared[held], self.calibrated(scores))])
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return self.calibrated(self.scores(samples))[:, None]

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        """Turn (samples,) scores into probabilities."""
        return sigmoid(logits_of(scores[:, None], self.calibration_))

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        return {"calibration": self.calibration_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.calibration_ = arrays["calibration"].reshape(2)
