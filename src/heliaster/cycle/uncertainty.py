"""The 90% band of a sunspot forecast, estimated from the same method's earlier out-of-sample errors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import numpy as np

from heliaster.core.parallel import spread
from heliaster.core.progress import track
from heliaster.cycle.io.bundled import with_earlier_cycles
from heliaster.cycle.method import HORIZON, MIN_MONTHS, Forecaster
from heliaster.cycle.record import SMOOTHING_LAG, Record
from heliaster.cycle.space_weather import SpaceWeather

PERCENTILES = (5, 50, 95)
"""The percentiles that make up the three rows of a band."""
MIN_OBSERVED_MONTHS = 264
"""The fewest observed months that a forecast needs. Fitted curves supply the cycles before them."""
MIN_BAND_MONTHS = MIN_MONTHS + 2 * HORIZON
"""The fewest months, fitted curves included, that give eleven years of past errors at the longest lead."""

_MONTHS_BETWEEN_ORIGINS = 18
_ORIGINS_PER_FIT = 14
_LEADS = np.arange(1, HORIZON + 1)
# Short forecasts improve as the record grows, so their band uses only the last century's errors and is symmetric.
# Long forecasts fail when a cycle starts late, which skews their errors. Measuring that skew needs the whole record.
_LONG_LEAD_WEIGHT = np.interp(_LEADS, [24, 60], [0, 1])
_MEMORY_MONTHS = 1200 + 2400 * _LONG_LEAD_WEIGHT
# The fraction of past errors that the band holds. At leads near five years, past errors overstate later ones.
_COVERAGE = np.interp(_LEADS, [24, 60, 96], [0.9, 0.85, 0.9])
_RISE_SPAN = (
    -24,
    12,
)  # The months around each lead. The longer look back keeps the band wide at the maximum.
_WIDENING_BY_RISE = np.interp(_LEADS, [0, 24], [0, 0.15])


def band_columns(name: str, band: Iterable[Any]) -> dict[str, Any]:
    """Return a band's three rows as table columns, such as `ssn`, `ssn_p05` and `ssn_p95` for the name "ssn"."""
    low, middle, high = band
    return {name: middle, f"{name}_p05": low, f"{name}_p95": high}


@dataclass(frozen=True)
class PastErrors:
    """A method's errors on past forecasts, from which the band of a new forecast is made.

    Attributes
    ----------
    lengths
        The number of observed months that each past forecast used, of shape (origins,).
    errors
        (sqrt(observed) - sqrt(forecast)) / `_error_scale` for the smoothed sunspot number, of shape (origins,
        HORIZON). They are NaN where the month has not been observed.
    """

    lengths: np.ndarray
    errors: np.ndarray

    def band(self, central: np.ndarray, length: int) -> np.ndarray:
        """Return the 5th percentile, the `central` forecast and the 95th percentile, of shape (3, HORIZON).

        Only the errors that were known after the first `length` months of the record are used.
        """
        ages = length - (self.lengths[:, None] + _LEADS)
        errors = np.where((ages >= 0) & (ages < _MEMORY_MONTHS), self.errors, np.nan)
        low = _quantile(errors, (1 - _COVERAGE) / 2)
        high = _quantile(errors, (1 + _COVERAGE) / 2)
        skew = _LONG_LEAD_WEIGHT * (low + high) / 2
        width = np.maximum(_quantile(np.abs(errors - skew), _COVERAGE), np.abs(skew))
        roots = np.sqrt(central)
        offsets = np.array([skew - width, np.zeros(HORIZON), skew + width]) * _error_scale(roots)
        return np.maximum(roots + offsets, 0) ** 2


def _quantile(errors: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Return the quantile `share` of each lead's errors, ignoring NaN. This is much faster than `np.nanquantile`."""
    counts = np.isfinite(errors).sum(axis=0)
    ranks = (share * counts).astype(int)
    return np.sort(errors, axis=0)[ranks, _LEADS - 1]


def _error_scale(roots: np.ndarray) -> np.ndarray:
    """Return the relative size of error to expect at each lead, given the square roots of a forecast, (..., HORIZON).

    Errors on a cycle's rise are about twice those on its decline, because both the start and the height of the
    new cycle are uncertain.
    """
    before, after = (roots.take(_LEADS - 1 + months, -1, mode="clip") for months in _RISE_SPAN)
    return 1 + _WIDENING_BY_RISE * np.maximum(after - before, 0)


def banded_forecasts(
    forecaster: Forecaster, record: Record, weather: SpaceWeather, origins: Sequence[int]
) -> np.ndarray:
    """Forecast the smoothed sunspot number and its 90% band from several origins, as (origins, 3, HORIZON).

    Each of `origins` is the number of months of `record` that one forecast may use. If the record begins after
    1749, fitted curves supply the earlier cycles.
    """
    record.until(record.start + origins[0] - 1).require(MIN_OBSERVED_MONTHS, "a forecast")
    known = with_earlier_cycles(record)
    monthly = known.monthly.to_numpy()
    added = len(known.monthly) - len(record.monthly)
    lengths = [added + origin for origin in origins]
    known.until(known.start + lengths[0] - 1).require(MIN_BAND_MONTHS, "a forecast")
    errors = _past_errors(forecaster, known)
    fits = (partial(_fit_and_forecast, forecaster, monthly[:length], length, [length]) for length in lengths)
    forecasts = track(spread(call, fits), "Forecasting", len(lengths))
    ap = weather.monthly["ap"].reindex(known.monthly.index).to_numpy()
    bands = []
    for (central,), length in zip(forecasts, lengths, strict=True):
        revised = forecaster.with_precursors(central, monthly[:length], ap[:length])
        bands.append(errors.band(revised, length))
    return np.array(bands)


def _past_errors(forecaster: Forecaster, record: Record) -> PastErrors:
    """Return the errors of forecasts made every 18 months through the record, refitting the method every 21 years."""
    monthly = record.monthly.to_numpy()
    lengths = np.arange(MIN_MONTHS, len(monthly), _MONTHS_BETWEEN_ORIGINS)
    groups = np.split(lengths, range(_ORIGINS_PER_FIT, len(lengths), _ORIGINS_PER_FIT))
    fits = (partial(_fit_and_forecast, forecaster, monthly, group[0], group) for group in groups)
    smoothed = np.append(record.smoothed, np.full(HORIZON, np.nan))
    outcomes = smoothed[lengths[:, None] - 2 * SMOOTHING_LAG + _LEADS - 1]
    roots = np.sqrt(np.vstack(list(spread(call, fits))))
    return PastErrors(lengths, (np.sqrt(outcomes) - roots) / _error_scale(roots))


def _fit_and_forecast(
    forecaster: Forecaster, monthly: np.ndarray, fit_on: int, lengths: Iterable[int]
) -> np.ndarray:
    """Fit on the first `fit_on` months, then forecast from the first n months for each n in `lengths`.

    The result has the shape (lengths, HORIZON).
    """
    fitted = forecaster.fitted(monthly[:fit_on])
    return np.array([fitted.predict(monthly[:length]) for length in lengths])
