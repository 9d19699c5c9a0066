"""A method that classifies windows of keywords."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from heliaster.errors import InputError
from heliaster.flares.method import setting
from heliaster.flares.methods.calibrated import Calibrated
from heliaster.flares.methods.windowed.windows import STEPS, Windows
from heliaster.flares.samples import Samples

_SCORED_AT_ONCE = 2048


class Labelled(NamedTuple):
    """Standardised windows and their (samples,) labels of 0 or 1."""

    windows: Windows
    labels: np.ndarray


@dataclass
class Classifier(Calibrated):
    """A subclass provides `learn` and `raw_scores`, and extends `dump` and `restore`.

    Attributes
    ----------
    steps : the records in a window. With 1, only the latest counts.
    """

    steps: int = setting(STEPS, 1, 240)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.keywords:
            raise InputError(f"The method {self.name} has no keywords to learn from. Name at least one.")

    def learn(self, training: Labelled, validation: Labelled) -> None:
        """Fit the classifier to `training`. `validation` may only tell it when to stop."""
        raise NotImplementedError

    def raw_scores(self, windows: Windows) -> np.ndarray:
        """Return the `scores` of one batch of standardised windows."""
        raise NotImplementedError

    def fit_scores(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> None:
        windows = Windows.of(samples, self.keywords, self.steps)
        latest = windows[~held].latest().astype(np.float64)
        self.centre_ = latest.mean(axis=0)
        self.spread_ = np.where(np.ptp(latest, axis=0) > 0, latest.std(axis=0), 1)
        windows = windows.standardised(self.centre_, self.spread_)
        self.learn(Labelled(windows[~held], flared[~held]), Labelled(windows[held], flared[held]))

    def scores(self, samples: Samples) -> np.ndarray:
        windows = Windows.of(samples, self.keywords, self.steps).standardised(self.centre_, self.spread_)
        return np.concatenate([np.empty(0), *map(self.raw_scores, windows.batches(_SCORED_AT_ONCE))])

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        return super().dump()[0] | {"centre": self.centre_, "spread": self.spread_}, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        """Take back what `dump` gave. A subclass restores its own parts first."""
        super().restore(arrays, weights)
        keywords = len(self.keywords)
        self.centre_, self.spread_ = arrays["centre"].reshape(keywords), arrays["spread"].reshape(keywords)
        # Parts that do not fit together fail here, where that is reported as a damaged file.
        self.raw_scores(Windows(np.zeros((1, keywords), np.float32), np.zeros((1, self.steps), int)))
