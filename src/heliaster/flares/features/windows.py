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
    context : (samples, features) that hold for a whole window, such as the region's spots, or None.
    """

    values: np.ndarray
    rows: np.ndarray
    context: np.ndarray | None = None

    @classmethod
    def of(
        cls, samples: Samples, keywords: Sequence[str], steps: int = STEPS, step: pd.Timedelta = STEP
    ) -> Self:
        """Make the windows of these samples. The window of a region that has no record is NaN."""
        values = log_values(samples.records.reindex(columns=list(keywords)), keywords)
        rows = samples.window_rows(steps, step)
        if (rows[:, -1] < 0).any():
            # Position -1 then points at this extra row.
            values = np.vstack([values, np.full((1, len(keywords)), np.nan, np.float32)])
        return cls(values, rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        """Select samples by mask or position. The values are shared, not copied."""
        context = None if self.context is None else self.context[chosen]
        return replace(self, rows=self.rows[chosen], context=context)

    def standardised(self, centre: np.ndarray, spread: np.ndarray) -> Self:
        """Return the windows as standard scores, in which a missing value is 0."""
        scores = ((self.values - centre) / spread).astype(np.float32)
        scores[np.isnan(scores)] = 0
        return replace(self, values=scores)

    def sequences(self) -> np.ndarray:
        """Return (samples, steps, keywords). Any context follows the keywords at every step."""
        sequences = self.values.take(self.rows, axis=0)
        if self.context is None:
            return sequences
        return np.concatenate([sequences, self.context[:, None].repeat(sequences.shape[1], axis=1)], axis=2)

    def flat(self) -> np.ndarray:
        """Return (samples, steps x keywords), the oldest record's keywords first. Any context follows once."""
        width = self.rows.shape[1] * self.values.shape[1]
        flat = self.values.take(self.rows, axis=0).reshape(len(self), width)
        return flat if self.context is None else np.hstack([flat, self.context])
