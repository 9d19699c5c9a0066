"""The 90% band, from a forecaster's own earlier out-of-sample errors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np

from heliaster.core.parallel import spread
from heliaster.core.progress import track
from heliaster.cycle.io.bundled import with_earlier_cycles
from heliaster.cycle.method import FEWEST_MONTHS, HORIZON, Forecaster
from heliaster.cycle.record import SMOOTHING_LAG, Record
from heliaster.cycle.space_weather import SpaceWeather

PERCENTILES = (5, 50, 95)
"""The rows of a band."""
FEWEST_OBSERVED_MONTHS = 264
"""The shortest record of real numbers. Fitted curves can stand in for the cycles before it."""
FEWEST_BAND_MONTHS = FEWEST_MONTHS + 2 * HORIZON
"""The shortest record with a cycle's worth of errors at the longest lead."""

_MONTHS_BETWEEN_ORIGINS = 18
_ORIGINS_PER_FIT = 14
_LEADS = np.arange(1, HORIZON + 1)
# Short forecasts improve as the record grows, so only a century's errors count, and they are too few to show a skew.
# Long ones fail by whole cycles, which come late by more than they come early. That takes the whole record to see.
_LONG = np.interp(_LEADS, [24, 60], [0, 1])
_MEMORY_MONTHS = 1200 + 2400 * _LONG
# Past errors come from shorter records, and about five years on they overstate the next ones.
_COVERAGE = np.interp(_LEADS, [24, 60, 96], [0.9, 0.85, 0.9])
_RISE_SPAN = (-24, 12)  # months about each lead. Looking further back keeps the band wide over the peak.
_WIDENING_BY_RISE = np.interp(_LEADS, [0, 24], [0, 0.15])


def band_columns(name: str, band: Iterable[Any]) -> dict[str, Any]:
    """Name a band's rows as a table's columns: ssn, ssn_p05 and ssn_p95."""
    low, middle, high = band
    return {name: middle, f"{name}_p05": low, f"{name}_p95": high}


@dataclass(frozen=True)
class PastErrors:
    """Errors in the square root of the smoothed number, over their `_difficulty`.

    Attributes
    ----------
    lengths : how many months of the record each forecast saw, (origins,).
    errors : outcome minus forecast, NaN where the record ends too soon, (origins, HORIZON).
    """

    lengths: np.ndarray
    errors: np.ndarray

    def band(self, central: np.ndarray, length: int) -> np.ndarray:
        """Return the `PERCENTILES`, (3, HORIZON), from the errors known after `length` months."""
        ages = length - (self.lengths[:, None] + _LEADS)
        errors = np.where((ages >= 0) & (ages < _MEMORY_MONTHS), self.errors, np.nan)
        low, high = (_quantile(errors, share) for share in ((1 - _COVERAGE) / 2, (1 + _COVERAGE) / 2))
        skew = _LONG * (low + high) / 2
        width = np.maximum(_quantile(np.abs(errors - skew), _COVERAGE), np.abs(skew))
        roots = np.sqrt(central)
        offsets = np.array([skew - width, np.zeros(HORIZON), skew + width]) * _difficulty(roots)
        return np.maximum(roots + offsets, 0) ** 2


def _quantile(errors: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Do what `np.nanquantile` does for each lead, many times as fast."""
    return np.sort(errors, axis=0)[(share * np.isfinite(errors).sum(axis=0)).astype(int), _LEADS - 1]


def _difficulty(roots: np.ndarray) -> np.ndarray:
    """Return the relative size of the errors to expect of forecasts, (..., HORIZON).

    On a cycle's rise they are twice those of its decline, because both its start and its height are in doubt.
    """
    before, after = (roots.take(_LEADS - 1 + months, -1, mode="clip") for months in _RISE_SPAN)
    return 1 + _WIDENING_BY_RISE * np.maximum(after - before, 0)


def banded_forecasts(
    forecaster: Forecaster, record: Record, weather: SpaceWeather, origins: Sequence[int]
) -> np.ndarray:
    """Forecast after each number of months in `origins`, from only what was known then: (origins, 3, HORIZON).

    Fitted curves stand in for the cycles before a record that begins after 1749.
    """
    record.until(record.start + origins[0] - 1).require(FEWEST_OBSERVED_MONTHS, "a forecast")
    known = with_earlier_cycles(record)
    monthly, added = known.monthly.to_numpy(), len(known.monthly) - len(record.monthly)
    lengths = [added + origin for origin in origins]
    known.until(known.start + lengths[0] - 1).require(FEWEST_BAND_MONTHS, "a forecast")
    errors = _past_errors(forecaster, known)
    fits = (partial(_fit_and_forecast, forecaster, monthly[:length], length, [length]) for length in lengths)
    forecasts = track(spread(call, fits), "Forecasting", len(lengths))
    ap, bands = weather.monthly["ap"].reindex(known.monthly.index).to_numpy(), []
    for (central,), length in zip(forecasts, lengths, strict=True):
        bands.append(errors.band(forecaster.with_precursors(central, monthly[:length], ap[:length]), length))
    return np.array(bands)


def _past_errors(forecaster: Forecaster, record: Record) -> PastErrors:
    """Forecast from all through the record, refitting about every second cycle."""
    monthly = record.monthly.to_numpy()
    lengths = np.arange(FEWEST_MONTHS, len(monthly), _MONTHS_BETWEEN_ORIGINS)
    groups = np.split(lengths, range(_ORIGINS_PER_FIT, len(lengths), _ORIGINS_PER_FIT))
    fits = (partial(_fit_and_forecast, forecaster, monthly, group[0], group) for group in groups)
    smoothed = np.append(record.smoothed, np.full(HORIZON, np.nan))
    outcomes = smoothed[lengths[:, None] - 2 * SMOOTHING_LAG + _LEADS - 1]
    roots = np.sqrt(np.vstack(list(spread(call, fits))))
    return PastErrors(lengths, (np.sqrt(outcomes) - roots) / _difficulty(roots))


def _fit_and_forecast(
    forecaster: Forecaster, monthly: np.ndarray, fit_on: int, lengths: Iterable[int]
) -> np.ndarray:
    """Fit on the first `fit_on` months, and forecast after each of `lengths`: (lengths, HORIZON)."""
    fitted = forecaster.fitted(monthly[:fit_on])
    return np.array([fitted.predict(monthly[:length]) for length in lengths])
