"""Analogue forecasting: predict the sunspot number from past months whose preceding years resemble the present.

A candidate analogue is described by the square roots of mean sunspot numbers over the twelve years before it. The
forecast is a local linear regression of what followed on that description, with Gaussian weights by distance from
the present.
"""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# The features are the square roots of the mean sunspot number between these ages, in months.
_EDGES = np.array([0, 3, 6, 12, 18, 24, *range(36, 145, 12)])
_SPANS = np.diff(_EDGES)
_RELEVANCE = np.exp(-_EDGES[:-1] / 50)
_DISTANCE_WEIGHTS = _SPANS * _RELEVANCE / (_SPANS @ _RELEVANCE)
# The ridge penalty is greatest for means over old or short spans, which are least informative. The intercept has none.
_PENALTY = np.diag([0, *0.6 / (_SPANS * _RELEVANCE)])
_BANDWIDTH = 1.25
_NEGLIGIBLE_WEIGHT = 1e-3
_MONTHS_BETWEEN_CANDIDATES = 5
_ANALOGUES_AT_ONCE = 512


class Analogues:
    """A library of candidate analogues from monthly sunspot `records`, each with the next `horizon` months."""

    def __init__(self, records: Sequence[np.ndarray], horizon: int) -> None:
        monthly = np.concatenate(records)
        ends = np.cumsum([len(record) for record in records])
        self._starts = np.concatenate(
            [
                np.arange(end - horizon, end - len(record) + _EDGES[-1], -_MONTHS_BETWEEN_CANDIDATES)
                for record, end in zip(records, ends, strict=True)
            ]
        )
        features = _features(monthly, self._starts)
        self._design = np.column_stack([np.ones(len(features)), features])
        self._norms = features**2 @ _DISTANCE_WEIGHTS
        self._futures = sliding_window_view(monthly, horizon)

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        """Return the expected sunspot numbers of the `horizon` months after the `monthly` means."""
        present = _present_features(monthly)
        near, weights = self._neighbours(present)
        design = self._design.take(near, axis=0)
        weighted = design.T * weights
        # The forecast is linear in the futures: these are their coefficients.
        contributions = np.linalg.solve(weighted @ design + _PENALTY, np.append(1, present)) @ weighted
        positions = self._starts[near]
        # The sum is taken in pieces that fit in the processor's cache.
        pieces = (
            slice(first, first + _ANALOGUES_AT_ONCE) for first in range(0, len(near), _ANALOGUES_AT_ONCE)
        )
        return np.sum([contributions[piece] @ self._futures[positions[piece]] for piece in pieces], axis=0)

    def sample(self, monthly: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
        """Draw `count` analogues by their similarity to the present, and return what followed, as (count, horizon)."""
        near, weights = self._neighbours(_present_features(monthly))
        return self._futures[self._starts[generator.choice(near, count, p=weights)]]

    def _neighbours(self, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the analogues whose weight is not negligible, and their weights, which sum to 1."""
        squared_distances = self._norms - self._design @ np.append(0, 2 * present * _DISTANCE_WEIGHTS)
        exponents = (squared_distances.min() - squared_distances) / (2 * _BANDWIDTH**2)
        near = np.flatnonzero(exponents > np.log(_NEGLIGIBLE_WEIGHT))
        weights = np.exp(exponents[near])
        return near, weights / weights.sum()


def _present_features(monthly: np.ndarray) -> np.ndarray:
    return _features(monthly[-_EDGES[-1] :], _EDGES[-1:])[0]


def _features(monthly: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return sqrt(mean sunspot number) over each span before each of `positions`, as (positions, spans)."""
    totals = np.append(0, np.cumsum(monthly)).take(positions - _EDGES[:, None])
    return np.sqrt((totals[:-1] - totals[1:]) / _SPANS[:, None]).T
