"""What a classifier's estimator is given for each sample."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from heliaster.flares.features.samples import Samples
from heliaster.flares.features.windows import STEPS, Windows


class Features:
    """Turns samples into an estimator's inputs. Subclass it for features of your own."""

    def fit(self, samples: Samples) -> Self:
        """Learn what `transform` needs from the training samples."""
        return self

    def transform(self, samples: Samples) -> Any:
        """Return one input for each sample, as an array or anything else that masks and slices select from."""
        raise NotImplementedError

    def blank(self) -> Any:
        """Return inputs to try a restored estimator on. They show whether a file's parts fit together."""
        return []

    def dump(self) -> dict[str, np.ndarray]:
        """Return what `fit` learned."""
        return {}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        """Take back what `dump` gave."""


@dataclass
class LatestValues(Features):
    """(samples, keywords) values of each sample's latest record, as they are."""

    keywords: tuple[str, ...]

    def transform(self, samples: Samples) -> np.ndarray:
        return samples.latest(self.keywords).to_numpy(np.float64)


@dataclass
class StandardisedWindows(Features):
    """Each sample's last `steps` records, with every keyword at zero mean and unit spread in training.

    Attributes
    ----------
    flat : give (samples, steps x keywords) arrays, oldest record first. Otherwise `Windows`, which copy nothing.
    """

    keywords: tuple[str, ...]
    steps: int = STEPS
    step_minutes: int = 96
    flat: bool = True

    def fit(self, samples: Samples) -> Self:
        latest = Windows.of(samples, self.keywords, 1).flat().astype(np.float64)
        self.centre_ = latest.mean(axis=0)
        self.spread_ = np.where(np.ptp(latest, axis=0) > 0, latest.std(axis=0), 1)
        return self

    def transform(self, samples: Samples) -> np.ndarray | Windows:
        return self._given(
            Windows.of(samples, self.keywords, self.steps, pd.Timedelta(minutes=self.step_minutes))
        )

    def blank(self) -> np.ndarray | Windows:
        return self._given(Windows(self.centre_[None], np.zeros((1, self.steps), int)))

    def dump(self) -> dict[str, np.ndarray]:
        return {"centre": self.centre_, "spread": self.spread_}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.centre_, self.spread_ = (
            arrays[name].reshape(len(self.keywords)) for name in ("centre", "spread")
        )

    def _given(self, windows: Windows) -> np.ndarray | Windows:
        standardised = windows.standardised(self.centre_, self.spread_)
        return standardised.flat() if self.flat else standardised
