"""A ridge regression for each of the next 45 days, refitted every New Year on the outcomes settled by then."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.cycle.space_weather import BURST_REACH

DAYS = 45

_ERROR_DAYS, _DAYS_BETWEEN_ERRORS = 22 * 365, 2


@dataclass(frozen=True)
class Replay:
    """The days to forecast from, as places in a record.

    A `target` has a value for each day of the record. `inputs` are rows with a value for each of its last days.

    Attributes
    ----------
    years : the year of each day.
    """

    years: np.ndarray
    origins: np.ndarray

    def forecasts(self, inputs: list[np.ndarray], target: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Return the expected `target`, (origins, DAYS)."""
        design, outcomes = _cases(inputs, target)
        fits = self._fits(design, outcomes, len(target), penalties)
        return np.vstack([design[:, own].T @ weights for _, own, weights in fits])

    def with_errors(
        self,
        inputs: list[np.ndarray],
        target: np.ndarray,
        penalties: np.ndarray,
        activity: np.ndarray,
        percentiles: Sequence[float],
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Also return the errors' percentiles, (percentiles, origins, DAYS), and their variance.

        The size of an error is regressed on `activity`, (days with inputs, signs).
        """
        design, outcomes = _cases(inputs, target)
        parts = []
        for known, own, weights in self._fits(design, outcomes, len(target), penalties):
            past = slice(max(known - _ERROR_DAYS, 0), known, _DAYS_BETWEEN_ERRORS)
            errors = outcomes[past] - np.ascontiguousarray(design[:, past]).T @ weights
            scaled, size = _scaled_errors(errors, activity[past], activity[own])
            offsets = size * np.percentile(scaled, percentiles, axis=0)[:, None]
            parts.append((design[:, own].T @ weights, offsets, size**2 * scaled.var(axis=0)))
        expected, offsets, variance = (np.concatenate(part, axis=-2) for part in zip(*parts, strict=True))
        return expected, offsets, variance

    def _fits(
        self, design: np.ndarray, outcomes: np.ndarray, days: int, penalties: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each year with origins, yield how many cases were settled as it began, its origins, and weights."""
        skipped = days - design.shape[1]
        years, origins = self.years[skipped:days], self.origins - skipped
        new_years = np.flatnonzero(np.diff(years)) + 1
        settled = np.maximum(new_years - DAYS - BURST_REACH, 0)
        gram, moments = np.zeros((len(design), len(design))), np.zeros((len(design), DAYS))
        for new_year, (first, known) in zip(new_years, pairwise([0, *settled]), strict=True):
            part = design[:, first:known]
            gram += part @ part.T
            moments += part @ np.ascontiguousarray(outcomes[first:known])
            if len(own := origins[years[origins] == years[new_year]]):
                yield known, own, _ridge(gram / known, moments / known, penalties)


def _cases(inputs: list[np.ndarray], target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs below a row of ones, and what followed each of their days."""
    days = inputs[0].shape[-1]
    return np.vstack([np.ones(days), *inputs]), sliding_window_view(target[1 - days :], DAYS)


def _ridge(gram: np.ndarray, moments: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Solve for standardised inputs, with a free intercept and one penalty for each lead."""
    means = gram[0, 1:]
    covariance = gram[1:, 1:] - np.outer(means, means)
    spreads = np.sqrt(np.diag(covariance) + 1e-9)[:, None]
    strengths, directions = np.linalg.eigh(covariance / spreads / spreads.T)
    shared = directions.T @ ((moments[1:] - np.outer(means, moments[0])) / spreads)
    slopes = directions @ (shared / (strengths[:, None] + penalties)) / spreads
    return np.vstack([moments[0] - means @ slopes, slopes])


def _scaled_errors(
    errors: np.ndarray, inputs_then: np.ndarray, inputs_now: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return past errors over the size that was to be expected of them, and the size to expect now."""
    sizes = np.abs(errors)
    weights, *_ = np.linalg.lstsq(inputs_then, sizes)
    least = sizes.mean(axis=0) / 5 + 1e-9
    return errors / np.maximum(inputs_then @ weights, least), np.maximum(inputs_now @ weights, least)
