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
_MOMENTS_AT_ONCE = 512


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
        descriptions = _describe(monthly, self._places)
        self._design = np.column_stack([np.ones(len(descriptions)), descriptions])
        self._norms = descriptions**2 @ _DISTANCE_WEIGHTS
        self._futures = sliding_window_view(monthly, horizon)

    def predict(self, monthly: np.ndarray) -> np.ndarray:
        """Return the expected monthly means after `monthly`, (horizon,)."""
        present = _present(monthly)
        near, weights = self._neighbours(present)
        design = self._design.take(near, axis=0)
        weighted = design.T * weights
        # The forecast is linear in the futures: this is each one's share in it.
        shares = np.linalg.solve(weighted @ design + _PENALTY, np.append(1, present)) @ weighted
        places = self._places[near]
        # In pieces, whose copies stay in the processor's cache.
        pieces = (slice(first, first + _MOMENTS_AT_ONCE) for first in range(0, len(near), _MOMENTS_AT_ONCE))
        return np.sum([shares[piece] @ self._futures[places[piece]] for piece in pieces], axis=0)

    def sample(self, monthly: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
        """Return what followed `count` moments, drawn by their likeness to the present: (count, horizon)."""
        near, weights = self._neighbours(_present(monthly))
        return self._futures[self._places[generator.choice(near, count, p=weights)]]

    def _neighbours(self, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the moments that matter, and their weights, which sum to 1."""
        squared = self._norms - self._design @ np.append(0, 2 * present * _DISTANCE_WEIGHTS)
        exponents = (squared.min() - squared) / (2 * _BANDWIDTH**2)
        near = np.flatnonzero(exponents > np.log(_NEGLIGIBLE_WEIGHT))
        weights = np.exp(exponents[near])
        return near, weights / weights.sum()


def _present(monthly: np.ndarray) -> np.ndarray:
    return _describe(monthly[-_EDGES[-1] :], _EDGES[-1:])[0]


def _describe(monthly: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Describe the months before each of `places`: (places, spans)."""
    totals = np.append(0, np.cumsum(monthly)).take(places - _EDGES[:, None])
    return np.sqrt((totals[:-1] - totals[1:]) / _SPANS[:, None]).T
