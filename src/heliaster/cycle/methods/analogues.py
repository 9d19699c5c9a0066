"""Forecast from the moments of other records that resemble the present, by local linear regression."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# A moment is described by the square roots of the means between these ages, in months.
_EDGES = np.array([0, 3, 6, 12, 18, 24, *range(36, 145, 12)])
_SPANS = np.diff(_EDGES)
_RELEVANCE = np.exp(-_EDGES[:-1] / 50)
_DISTANCE_WEIGHTS = _SPANS * _RELEVANCE / (_SPANS @ _RELEVANCE)
# Old and brief means, which say least, have their slopes shrunk most. The intercept is free.
_PENALTY = np.diag([0, *0.6 / (_SPANS * _RELEVANCE)])
_BANDWIDTH = 1.25
_NEGLIGIBLE_WEIGHT = 1e-3
_MONTHS_BETWEEN_MOMENTS = 5


class Analogues:
    """Moments of some monthly records, each with the `horizon` months that followed it."""

    def __init__(self, records: Sequence[np.ndarray], horizon: int) -> None:
        monthly = np.concatenate(records)
        ends = np.cumsum([len(record) for record in records])
        self._places = np.concatenate(
            [
                np.arange(end - horizon, end - len(record) + _EDGES[-1], -_MONTHS_BETWEEN_MOMENTS)
                for record, end in zip(records, ends, strict=True)
            ]
        )
        self._descriptions = _describe(monthly, self._places)
        self._norms = self._descriptions**2 @ _DISTANCE_WEIGHTS
        self._futures = sliding_window_view(monthly, horizon)

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        """Return the expected monthly means after `monthly`, (horizon,)."""
        present = _describe(monthly, np.array([len(monthly)]))[0]
        near, weights = self._neighbours(present)
        design = np.column_stack([np.ones(len(near)), self._descriptions[near] - present])
        weighted = design * weights[:, None]
        # The design is centred on the present, so the forecast is the intercept.
        intercept = np.linalg.inv(weighted.T @ design + _PENALTY)[0]
        return (weighted @ intercept) @ self._futures[self._places[near]]

    def sample(self, monthly: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
        """Return what followed `count` moments, drawn by their likeness to the present: (count, horizon)."""
        near, weights = self._neighbours(_describe(monthly, np.array([len(monthly)]))[0])
        return self._futures[self._places[generator.choice(near, count, p=weights)]]

    def _neighbours(self, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the moments that matter, and their weights, which sum to 1."""
        squared = self._norms - 2 * self._descriptions @ (present * _DISTANCE_WEIGHTS)
        weights = np.exp((squared.min() - squared) / (2 * _BANDWIDTH**2))
        near = np.flatnonzero(weights > _NEGLIGIBLE_WEIGHT)
        return near, weights[near] / weights[near].sum()


def _describe(monthly: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Describe the months before each of `places`: (places, spans)."""
    totals = np.append(0, np.cumsum(monthly))[places[:, None] - _EDGES]
    return np.sqrt((totals[:, :-1] - totals[:, 1:]) / _SPANS)
