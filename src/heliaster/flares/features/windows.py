"""Time series of SHARP keywords for each sample, stored as row numbers so that overlapping windows share memory."""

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
    """The window of each sample: its HARP's most recent SHARP records, at a fixed cadence.

    Attributes
    ----------
    values
        The keywords of all records on the scale of `log_values`, in float32, with the shape (records, keywords).
    rows
        The rows of `values` that make up each window, oldest first, with the shape (samples, steps).
    context
        Features that are constant over a window, such as the region's spot area, with the shape (samples,
        features). It is None if there are no such features.
    """

    values: np.ndarray
    rows: np.ndarray
    context: np.ndarray | None = None

    @classmethod
    def of(
        cls, samples: Samples, keywords: Sequence[str], steps: int = STEPS, step: pd.Timedelta = STEP
    ) -> Self:
        """Make a window of `steps` records, `step` apart, for each sample. A region with no record gets NaN."""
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
        """Return windows of (value - centre) / spread for each keyword. A missing value becomes 0."""
        scores = ((self.values - centre) / spread).astype(np.float32)
        scores[np.isnan(scores)] = 0
        return replace(self, values=scores)

    def sequences(self) -> np.ndarray:
        """Return an array of shape (samples, steps, keywords). Context features follow each step's keywords."""
        sequences = self.values.take(self.rows, axis=0)
        if self.context is None:
            return sequences
        return np.concatenate([sequences, self.context[:, None].repeat(sequences.shape[1], axis=1)], axis=2)

    def flat(self) -> np.ndarray:
        """Return an array of shape (samples, steps x keywords), oldest record first. Any context features come last."""
        width = self.rows.shape[1] * self.values.shape[1]
        flat = self.values.take(self.rows, axis=0).reshape(len(self), width)
        return flat if self.context is None else np.hstack([flat, self.context])
