"""F10.7 and Ap for each path of the sunspot number, and the monthly scatter of all three."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.cycle.record import SMOOTHING_LAG, smooth_series
from heliaster.cycle.trajectories import with_history

FEWEST_INDEX_MONTHS = 264

_LONGEST_LAG = 48
_MEMORY_LAG = 12
# Scatter is about even in the square root of the excess over these.
_FLOORS = {"ssn": 0, "f107_obs": 60, "ap": 0}


def _flux_terms(ssn: np.ndarray) -> list[np.ndarray]:
    return [ssn[..., _LONGEST_LAG:] ** power for power in (1, 2)]


def _ap_terms(ssn: np.ndarray) -> list[np.ndarray]:
    """Coronal holes keep Ap high for years after a sunspot maximum."""
    roots, length = np.sqrt(ssn), ssn.shape[-1]
    return [roots[..., _LONGEST_LAG - lag : length - lag] for lag in (0, 24, _LONGEST_LAG)]


_TERMS: dict[str, Callable[[np.ndarray], list[np.ndarray]]] = {"f107_obs": _flux_terms, "ap": _ap_terms}


@dataclass(frozen=True)
class Futures:
    """Paths of 13-month smoothed quantities: `paths[name]` has the shape (members, months)."""

    months: pd.PeriodIndex
    paths: dict[str, np.ndarray]

    def between(self, first: pd.Period, last: pd.Period) -> "Futures":
        kept = self.months.slice_indexer(first, last)
        return Futures(self.months[kept], {name: paths[:, kept] for name, paths in self.paths.items()})

    def percentile(self, percentile: float) -> pd.DataFrame:
        """Return each quantity's percentile by month."""
        columns = {name: np.percentile(paths, percentile, axis=0) for name, paths in self.paths.items()}
        return pd.DataFrame(columns, self.months)


def with_indices(
    smoothed: pd.Series, paths: np.ndarray, indices: pd.DataFrame, generator: np.random.Generator
) -> Futures:
    """Follow `paths`, which continue the `smoothed` number, with the monthly means in `indices`.

    Each index is a regression on the sunspot number, times a departure that starts from the present one.
    The result begins where the smoothed indices end, which may be before the paths do.
    """
    observed = indices[list(_TERMS)].apply(smooth_series).loc[smoothed.index[_LONGEST_LAG] :]
    first, last = observed.index[[0, -1]]
    past = smoothed.loc[first - _LONGEST_LAG : last].to_numpy()
    ssn = with_history(smoothed.loc[last + 1 - _LONGEST_LAG :].to_numpy(), paths)
    result = {"ssn": ssn[:, _LONGEST_LAG:]}
    places = _stretches(len(observed), len(paths), ssn.shape[1] - _LONGEST_LAG + 1, generator)
    for name, terms in _TERMS.items():
        design = np.column_stack([np.ones(len(observed)), *terms(past)])
        (intercept, *slopes), *_ = np.linalg.lstsq(design, observed[name])
        lowest = observed[name].min()
        departures = np.log(observed[name].to_numpy() / np.maximum(design @ [intercept, *slopes], lowest))
        expected = intercept + sum(slope * term for slope, term in zip(slopes, terms(ssn), strict=True))
        result[name] = np.maximum(expected, lowest) * np.exp(_continued(departures, places))
    return Futures(pd.period_range(last + 1, periods=result["ssn"].shape[1]), result)


def with_scatter(
    futures: Futures, monthly: pd.DataFrame, generator: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return monthly means about each path, with the scatter of a random stretch of the `monthly` record."""
    members = len(futures.paths["ssn"])
    places = _stretches(len(monthly) - 2 * SMOOTHING_LAG, members, len(futures.months), generator)
    result = {}
    for name, paths in futures.paths.items():
        excess = (monthly[name] - _FLOORS[name]).clip(lower=0)
        scatter = (np.sqrt(excess) - np.sqrt(smooth_series(excess))).dropna().to_numpy()
        roots = np.sqrt(np.maximum(paths - _FLOORS[name], 0)) + scatter[places]
        result[name] = _FLOORS[name] + np.maximum(roots, 0) ** 2
    return result


def _stretches(available: int, members: int, length: int, generator: np.random.Generator) -> np.ndarray:
    """Return places, (members, length), that run on from a random start and turn back at either end."""
    there_and_back = np.pad(np.arange(available), (0, available + length), "reflect")
    return there_and_back[generator.integers(2 * available, size=(members, 1)) + np.arange(length)]


def _continued(departures: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Bend stretches of past departures to start at the last one, as far as departures persist."""
    memory = max(departures[_MEMORY_LAG:] @ departures[:-_MEMORY_LAG], 0) / (departures @ departures + 1e-12)
    persistence = memory ** (np.arange(1, places.shape[1]) / _MEMORY_LAG)
    stretches = departures[places]
    return stretches[:, 1:] + persistence * (departures[-1] - stretches[:, :1])
