"""All the ways in which an index may run on after an origin: the forecast, plus any past path of errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heliaster.cycle.methods.daily.yearly_ridge import DAYS


@dataclass(frozen=True)
class Distribution:
    """The equally likely paths of one index after some origins:

        value = floor + (root + size * error)^2

    Each path takes one whole row of `errors`, so its days hang together as real days do. A value rises with its
    error, so percentiles over all paths follow from those of the errors, without drawing any path.

    Attributes
    ----------
    roots : the forecast of the square root of the index above `floor`, (origins, LEADS).
    sizes : the size of error to expect of each forecast, (origins, LEADS).
    errors : the errors after past origins, over the size that was expected of them, (paths, LEADS).
    lowest : no value is lower.
    """

    roots: np.ndarray
    sizes: np.ndarray
    errors: np.ndarray
    floor: float
    lowest: float

    def sample(self, origin: int, chosen: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Return the `chosen` paths after the origin of that number, (chosen, LEADS), spread evenly on every day.

        Each path keeps its rank among the n chosen. Rank k then gets a value between the quantiles k / n and
        (k + 1) / n of all paths, so that the sample has each day's distribution without the noise of the draw.
        """
        ranks = self.errors[chosen].argsort(axis=0).argsort(axis=0)
        shares = (ranks + generator.random((len(chosen), 1))) / len(chosen)
        errors = np.take_along_axis(self._sorted_errors, (shares * len(self.errors)).astype(int), axis=0)
        return self._values(self.roots[origin] + self.sizes[origin] * errors)

    def mean(self) -> np.ndarray:
        """Return the mean over all paths, (origins, LEADS). The mean of a square is the squared mean plus variance."""
        mean_roots = self.roots + self.sizes * self.errors.mean(axis=0)
        return self._values(mean_roots) + self.sizes**2 * self.errors.var(axis=0)

    def quantiles(self, shares: Sequence[float] | np.ndarray) -> np.ndarray:
        """Return the values that `shares` of the paths stay below on each day, (shares, origins, DAYS)."""
        errors = self._sorted_errors[(np.asarray(shares) * len(self.errors)).astype(int), :DAYS]
        return self._values(self.roots[:, :DAYS] + self.sizes[:, :DAYS] * errors[:, None])

    @cached_property
    def _sorted_errors(self) -> np.ndarray:
        return np.sort(self.errors.T).T

    def _values(self, roots: np.ndarray) -> np.ndarray:
        return self.floor + np.maximum(roots, np.sqrt(self.lowest - self.floor)) ** 2


def scaled_errors(
    errors: np.ndarray, activity_then: np.ndarray, activity_now: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return past `errors` over the size that was to be expected of them, and the size to expect now.

    The size is a linear regression of the absolute error on measures of activity, (origins, measures).
    """
    weights, *_ = np.linalg.lstsq(activity_then, np.abs(errors))
    least_size = np.abs(errors).mean(axis=0) / 5 + 1e-9
    sizes_then = np.maximum(activity_then @ weights, least_size)
    sizes_now = np.maximum(activity_now @ weights, least_size)
    return errors / sizes_then, sizes_now
