"""F10.7 and Ap for each path of the sunspot number."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.cycle.futures.sunspots import with_history
from heliaster.cycle.record import smooth_series

FEWEST_INDEX_MONTHS = 264

_LONGEST_LAG = 48
_MEMORY_LAG = 12
_AP_DRIFT, _AP_DRIFT_YEARS = 0.4, 3
_QUIETEST_AP = 3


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
    places = stretches(len(observed), len(paths), ssn.shape[1] - _LONGEST_LAG + 1, generator)
    for name, terms in _TERMS.items():
        design = np.column_stack([np.ones(len(observed)), *terms(past)])
        (intercept, *slopes), *_ = np.linalg.lstsq(design, observed[name])
        lowest = observed[name].min()
        departures = np.log(observed[name].to_numpy() / np.maximum(design @ [intercept, *slopes], lowest))
        expected = intercept + sum(slope * term for slope, term in zip(slopes, terms(ssn), strict=True))
        result[name] = np.maximum(expected, lowest) * np.exp(
            continued(departures, places, departures[-1], _MEMORY_LAG)
        )
    result["ap"] = np.maximum(result["ap"] * (1 + _drift(result["ap"].shape, generator)), _QUIETEST_AP)
    return Futures(pd.period_range(last + 1, periods=result["ssn"].shape[1]), result)


def _drift(shape: tuple[int, ...], generator: np.random.Generator) -> np.ndarray:
    """Return slow changes in Ap's level, as shares of it. A few cycles are too short to show them."""
    years = np.arange(1, shape[1] + 1) / 12
    return generator.normal(0, _AP_DRIFT, (shape[0], 1)) * -np.expm1(-years / _AP_DRIFT_YEARS)


def stretches(available: int, members: int, length: int, generator: np.random.Generator) -> np.ndarray:
    """Return places, (members, length), that run on from a random start and turn back at either end."""
    there_and_back = np.pad(np.arange(available), (0, available + length), "reflect")
    return there_and_back[generator.integers(2 * available, size=(members, 1)) + np.arange(length)]


def continued(
    departures: np.ndarray, places: np.ndarray, present: np.ndarray | float, lag: int
) -> np.ndarray:
    """Bend stretches of past departures to start at the `present` one, as far as departures persist over `lag`."""
    memory = max(departures[lag:] @ departures[:-lag], 0) / (departures @ departures + 1e-12)
    persistence = memory ** (np.arange(1, places.shape[1]) / lag)
    drawn = departures[places]
    return drawn[:, 1:] + persistence * (present - drawn[:, :1])
