"""Windows of keywords, held as positions in one table and gathered a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.data.keywords import log_values
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.samples import Samples

STEPS = 16


@dataclass(frozen=True)
class Windows:
    """Each sample's last records, at a fixed cadence.

    Attributes
    ----------
    values : (records, keywords) in float32, as from `log_values`.
    rows : (samples, steps) positions in `values`, oldest first, as from `Samples.window_rows`.
    """

    values: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(
        cls, samples: Samples, keywords: Sequence[str], steps: int = STEPS, step: pd.Timedelta = STEP
    ) -> Self:
        return cls(log_values(samples.records, keywords), samples.window_rows(steps, step))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        """Select samples by mask or position. The values are shared, not copied."""
        return replace(self, rows=self.rows[chosen])

    def standardised(self, centre: np.ndarray, spread: np.ndarray) -> Self:
        return replace(self, values=((self.values - centre) / spread).astype(np.float32))

    def sequences(self) -> np.ndarray:
        """Return (samples, steps, keywords)."""
        return self.values.take(self.rows, axis=0)

    def flat(self) -> np.ndarray:
        """Return (samples, steps x keywords), the oldest record's keywords first."""
        return self.sequences().reshape(len(self), -1)
