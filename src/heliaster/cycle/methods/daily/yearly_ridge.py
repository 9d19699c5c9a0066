"""A ridge regression for each of the coming days, refitted every New Year on the outcomes settled by then."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.cycle.space_weather import BURST_REACH, HALF_OF_81_DAYS

DAYS = 45
"""The days that a daily forecast shows."""
LEADS = DAYS + HALF_OF_81_DAYS
"""The days that are regressed. The centred 81-day mean of the last day shown needs the 40 after it."""


@dataclass(frozen=True)
class YearlyFit:
    """The regression of one year. A case is a day that has inputs, and is counted from the first such day.

    Attributes
    ----------
    design : a row of ones above the inputs of every case, (1 + inputs, cases).
    outcomes : the target on the days after each case, (cases that have them, LEADS).
    weights : (1 + inputs, LEADS).
    origins : the cases of this year to forecast from.
    new_year : the first case of this year.
    settled : the number of cases whose outcomes were known when the year began.
    """

    design: np.ndarray
    outcomes: np.ndarray
    weights: np.ndarray
    origins: np.ndarray
    new_year: int
    settled: int

    def forecasts(self) -> np.ndarray:
        """Return the expected target after each origin, (origins, LEADS)."""
        return self.design[:, self.origins].T @ self.weights

    def errors(self, cases: np.ndarray) -> np.ndarray:
        """Return outcome minus forecast for some of the settled `cases`, (cases, LEADS)."""
        return self.outcomes[cases] - self.design.take(cases, axis=1).T @ self.weights


def yearly_fits(
    years: np.ndarray,
    origins: np.ndarray,
    inputs: list[np.ndarray],
    target: np.ndarray,
    penalties: np.ndarray,
) -> Iterator[YearlyFit]:
    """Yield the fit of each year that has origins.

    Parameters
    ----------
    years, target : the year and the value of each day of the record, (days,).
    origins : the days to forecast from, as places in the record.
    inputs : rows with a value for each of the record's last days, which are the cases.
    penalties : the ridge penalty of each lead, (LEADS,).
    """
    cases = inputs[0].shape[-1]
    design = np.vstack([np.ones(cases), *inputs])
    outcomes = sliding_window_view(target[1 - cases :], LEADS)
    origins = origins - (len(target) - cases)
    years = years[-cases:]

    # The sums of products grow year by year, so that no case is visited twice.
    gram = np.zeros((len(design), len(design)))
    moments = np.zeros((len(design), LEADS))
    settled = 0
    for new_year in (np.flatnonzero(np.diff(years)) + 1).tolist():
        added = slice(settled, max(new_year - LEADS - BURST_REACH, 0))
        gram += design[:, added] @ design[:, added].T
        moments += design[:, added] @ np.ascontiguousarray(outcomes[added])
        settled = added.stop
        origins_of_year = origins[years[origins] == years[new_year]]
        if len(origins_of_year):
            weights = _ridge(gram / settled, moments / settled, penalties)
            yield YearlyFit(design, outcomes, weights, origins_of_year, new_year, settled)


def _ridge(gram: np.ndarray, moments: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Solve (C + penalty I) slopes = c for standardised inputs, with a free intercept and a penalty for each lead.

    C is the inputs' correlation matrix, and c their covariance with the outcome.
    """
    means = gram[0, 1:]
    covariance = gram[1:, 1:] - np.outer(means, means)
    deviations = np.sqrt(np.diag(covariance) + 1e-9)[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(covariance / deviations / deviations.T)
    with_outcomes = (moments[1:] - np.outer(means, moments[0])) / deviations
    shrunk = (eigenvectors.T @ with_outcomes) / (eigenvalues[:, None] + penalties)
    slopes = eigenvectors @ shrunk / deviations
    intercepts = moments[0] - means @ slopes
    return np.vstack([intercepts, slopes])
