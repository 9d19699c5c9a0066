"""The forecast distribution of a daily index: the regression's forecast plus any one past sequence of its errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heliaster.cycle.methods.daily.yearly_ridge import DAYS


@dataclass(frozen=True)
class Distribution:
    """The equally likely paths of one index (F10.7 or Ap) after each of several origins.

    A path's value on each day is::

        value = floor + (root + size * error)^2

    Each path uses one whole row of `errors`, so its days are correlated as real days are. The value increases
    with the error, so its percentiles follow from those of the errors without sampling.

    Attributes
    ----------
    roots
        The forecast of sqrt(index - floor), of shape (origins, LEADS).
    sizes
        The expected absolute error of each of `roots`, of shape (origins, LEADS).
    errors
        The errors of past forecasts, divided by their expected absolute errors, of shape (paths, LEADS).
    floor
        The constant that is subtracted from the index before its square root is taken.
    lowest
        The lowest value that a path may take.
    """

    roots: np.ndarray
    sizes: np.ndarray
    errors: np.ndarray
    floor: float
    lowest: float

    def sample(self, origin: int, chosen: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Return a stratified sample of the `chosen` paths after the origin with index `origin`, as (chosen, LEADS).

        On each day, a path keeps its rank among the n chosen paths. Rank k then gets a value between the
        quantiles k / n and (k + 1) / n of all paths. Even a small sample therefore has each day's distribution.
        """
        ranks = self.errors[chosen].argsort(axis=0).argsort(axis=0)
        probabilities = (ranks + generator.random((len(chosen), 1))) / len(chosen)
        errors = np.take_along_axis(
            self._sorted_errors, (probabilities * len(self.errors)).astype(int), axis=0
        )
        return self._values(self.roots[origin] + self.sizes[origin] * errors)

    def mean(self) -> np.ndarray:
        """Return the mean over all paths, (origins, LEADS), by the identity E[x^2] = E[x]^2 + Var[x]."""
        mean_roots = self.roots + self.sizes * self.errors.mean(axis=0)
        return self._values(mean_roots) + self.sizes**2 * self.errors.var(axis=0)

    def quantiles(self, probabilities: Sequence[float] | np.ndarray) -> np.ndarray:
        """Return each day's quantiles over all paths at the `probabilities`, as (probabilities, origins, DAYS)."""
        errors = self._sorted_errors[(np.asarray(probabilities) * len(self.errors)).astype(int), :DAYS]
        return self._values(self.roots[:, :DAYS] + self.sizes[:, :DAYS] * errors[:, None])

    @cached_property
    def _sorted_errors(self) -> np.ndarray:
        return np.sort(self.errors.T).T

    def _values(self, roots: np.ndarray) -> np.ndarray:
        return self.floor + np.maximum(roots, np.sqrt(self.lowest - self.floor)) ** 2


def scaled_errors(
    errors: np.ndarray, past_activity: np.ndarray, present_activity: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the past `errors` divided by their expected size, and the expected size of the present errors.

    The expected size is a linear regression of the absolute error on measures of solar and geomagnetic activity.
    Both arrays of activity have the shape (origins, measures).
    """
    weights, *_ = np.linalg.lstsq(past_activity, np.abs(errors))
    least_size = np.abs(errors).mean(axis=0) / 5 + 1e-9
    past_sizes = np.maximum(past_activity @ weights, least_size)
    present_sizes = np.maximum(present_activity @ weights, least_size)
    return errors / past_sizes, present_sizes
