"""The protocol that the paper's methods share, so that they differ only in the classifier."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self

import numpy as np

from heliaster.errors import InputError
from heliaster.flares.classifiers.windows import STEPS, Windows
from heliaster.flares.logistic import fit_logistic, logits_of, sigmoid
from heliaster.flares.method import Method
from heliaster.flares.samples import Samples
from heliaster.flares.splits import group_folds, region_groups
from heliaster.flares.thresholds import corner_threshold

_ONE_HELD_OUT_IN = 5
_SCORED_AT_ONCE = 2048


def setting(default: float, low: float, high: float) -> Any:
    """Declare a numeric setting and its range. It must be whole if its default is."""
    return field(default=default, metadata={"range": (low, high)})


class Labelled(NamedTuple):
    """Standardised windows and their (samples,) labels of 0 or 1."""

    windows: Windows
    labels: np.ndarray


@dataclass
class Classifier(Method):
    """A classifier of windows for one target, with its probability and threshold set on held-out regions.

    A subclass provides `learn`, `raw_scores`, `dump` and `restore`.

    Attributes
    ----------
    steps : the records in a window. With 1, only the latest counts.
    """

    seed: int = setting(0, 0, 2**31 - 1)
    steps: int = setting(STEPS, 1, 240)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.targets) != 1:
            raise InputError(f"The method {self.name} forecasts one class at one horizon. Give one target.")
        if not self.keywords:
            raise InputError(f"The method {self.name} has no keywords to learn from. Name at least one.")
        for declared in fields(self):
            if "range" in declared.metadata:
                value, (low, high) = getattr(self, declared.name), declared.metadata["range"]
                whole = isinstance(declared.default, int)
                if not (isinstance(value, int if whole else int | float) and low <= value <= high):
                    kind = "whole number" if whole else "number"
                    raise InputError(
                        f"{declared.name} cannot be {value}. Give a {kind} from {low} to {high}."
                    )

    def learn(self, training: Labelled, validation: Labelled) -> None:
        """Fit the classifier to `training`. `validation` may only tell it when to stop."""
        raise NotImplementedError

    def raw_scores(self, windows: Windows) -> np.ndarray:
        """Return (samples,) scores that rise with the risk, about as log odds do."""
        raise NotImplementedError

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        """Learn, then calibrate and set the threshold on the mask `held_out`: by default a fifth of the regions."""
        flared = labels[:, 0]
        held = self._regions_to_hold_out(samples, flared) if held_out is None else held_out
        if min(len(np.unique(flared[part])) for part in (held, ~held)) < 2:
            raise InputError(
                f"The method {self.name} needs samples with and without a flare, both to learn from and in "
                "other regions to set its threshold. Give more regions."
            )
        windows = Windows.of(samples, self.keywords, self.steps)
        latest = windows[~held].latest().astype(np.float64)
        self.centre_, self.spread_ = (
            latest.mean(axis=0),
            np.where(np.ptp(latest, axis=0), latest.std(axis=0), 1),
        )
        windows = windows.standardised(self.centre_, self.spread_)
        self.learn(Labelled(windows[~held], flared[~held]), Labelled(windows[held], flared[held]))
        scores = self._scores(windows[held])
        self.calibration_ = fit_logistic(scores, flared[held])
        self.thresholds_ = np.array([corner_threshold(flared[held], self._calibrated(scores))])
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        windows = Windows.of(samples, self.keywords, self.steps).standardised(self.centre_, self.spread_)
        return self._calibrated(self._scores(windows))[:, None]

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        return {"centre": self.centre_, "spread": self.spread_, "calibration": self.calibration_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        """Take back what `dump` gave. A subclass restores its own parts first."""
        self.centre_, self.spread_ = (
            arrays[name].reshape(len(self.keywords)) for name in ("centre", "spread")
        )
        self.calibration_ = arrays["calibration"].reshape(2)
        # Parts that do not fit together fail here, where that is reported as a damaged file.
        self._scores(Windows(np.zeros((1, len(self.keywords)), np.float32), np.zeros((1, self.steps), int)))

    def _regions_to_hold_out(self, samples: Samples, flared: np.ndarray) -> np.ndarray:
        groups = region_groups(samples.table)
        folds = np.clip(len(np.unique(groups[flared == 1])), 1, _ONE_HELD_OUT_IN)
        return group_folds(groups, flared, folds, self.seed) == 0

    def _scores(self, windows: Windows) -> np.ndarray:
        batches = [self.raw_scores(batch) for batch in windows.batches(_SCORED_AT_ONCE)]
        return np.concatenate([np.empty(0), *batches])[:, None]

    def _calibrated(self, scores: np.ndarray) -> np.ndarray:
        return sigmoid(logits_of(scores, self.calibration_))
