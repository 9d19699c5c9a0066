"""Ridge regressions, one for each lead, that are refitted every 1 January on the outcomes known by then."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.cycle.space_weather import BURST_REACH, HALF_OF_81_DAYS

DAYS = 45
"""The number of days in a daily forecast."""
LEADS = DAYS + HALF_OF_81_DAYS
"""The number of days that are regressed. The centred 81-day mean of the forecast's last day needs 40 more."""


@dataclass(frozen=True)
class YearlyFit:
    """The ridge regressions that are used during one calendar year.

    A case is a day with enough history to have inputs. Cases are numbered from the first such day.

    Attributes
    ----------
    design
        A row of ones above the inputs of every case, of shape (1 + inputs, cases).
    outcomes
        The target on the 85 days after each case that has them, of shape (cases, LEADS).
    weights
        The intercepts above the slopes, of shape (1 + inputs, LEADS).
    origins
        The cases of this year to forecast from.
    new_year
        The case that is 1 January of this year.
    settled
        The number of training cases, which are those whose outcomes were all known on 1 January.
    """

    design: np.ndarray
    outcomes: np.ndarray
    weights: np.ndarray
    origins: np.ndarray
    new_year: int
    settled: int

    def forecasts(self) -> np.ndarray:
        """Return the forecast of the target on the 85 days after each origin, as (origins, LEADS)."""
        return self.design[:, self.origins].T @ self.weights

    def errors(self, cases: np.ndarray) -> np.ndarray:
        """Return outcome minus forecast for the given training `cases`, as (cases, LEADS)."""
        return self.outcomes[cases] - self.design.take(cases, axis=1).T @ self.weights


def yearly_fits(
    years: np.ndarray,
    origins: np.ndarray,
    inputs: list[np.ndarray],
    target: np.ndarray,
    penalties: np.ndarray,
) -> Iterator[YearlyFit]:
    """Yield a `YearlyFit` for each calendar year in which there are origins.

    Parameters
    ----------
    years, target
        The calendar year of each day of the record and the value to forecast, each of shape (days,).
    origins
        The days to forecast from, as indices into the record.
    inputs
        The predictors, as rows with a value for each case. The cases are the last days of the record.
    penalties
        The ridge penalty of each lead, of shape (LEADS,).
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
    """Return the intercepts and slopes of ridge regressions on standardised inputs, as (1 + inputs, LEADS).

    Each lead solves (C + penalty I) slopes = c, where C is the inputs' correlation matrix and c their covariance
    with the outcome. The intercept is not penalised. `gram` and `moments` are the mean products of the design
    with itself and with the outcomes.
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
