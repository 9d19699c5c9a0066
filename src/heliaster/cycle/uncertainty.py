"""The 90% band, from a forecaster's own earlier out-of-sample errors."""

from collections.abc import Iterable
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
from heliaster.tables import Descriptions

PERCENTILES = (5, 50, 95)
"""The rows of a band."""
FEWEST_BAND_MONTHS = FEWEST_MONTHS + 2 * HORIZON
"""The shortest record with a cycle's worth of errors at the longest lead."""
ERROR_MEMORY_MONTHS = 1200
"""Older errors come from short, poorly observed records, and would make the band too wide."""

_QUANTITIES = {
    "ssn": ("", "sunspot number"),
    "f107_obs": ("10**4 Jy", "observed F10.7"),
    "ap": ("2 nT", "Ap"),
}
_KINDS = {
    "": "Expected",
    "_p05": "5th percentile of",
    "_p95": "95th percentile of",
    "_monthly": "Monthly mean",
}
COLUMNS: Descriptions = {
    "as_of": ("", "The last month or day that the forecast saw"),
    "month": ("", "The middle month of the 13-month mean"),
    "date": ("", "The UTC day"),
    "lead": ("", "Months from the last smoothed value, which is six before as_of"),
    "months_ahead": ("", "Months from as_of"),
    "past": ("", "Whether the month or day had ended when the forecast was made"),
    "basis": ("", "forecast, or climatology past the forecast's skill"),
} | {
    name + ending: (unit, f"{kind} {quantity}")
    for name, (unit, quantity) in _QUANTITIES.items()
    for ending, kind in _KINDS.items()
}

_MONTHS_BETWEEN_ORIGINS = 12
_ORIGINS_PER_FIT = 11
_COVERAGE = 0.9
_LEADS = np.arange(1, HORIZON + 1)


def band_columns(name: str, band: Iterable[Any]) -> dict[str, Any]:
    """Name a band's rows as a table's columns: ssn, ssn_p05 and ssn_p95."""
    low, middle, high = band
    return {name: middle, f"{name}_p05": low, f"{name}_p95": high}


@dataclass(frozen=True)
class PastErrors:
    """Errors in the square root of the smoothed number, where they depend little on its level.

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
        usable = (ages >= 0) & (ages < ERROR_MEMORY_MONTHS)
        ranked = np.sort(np.where(usable, np.abs(self.errors), np.inf), axis=0)
        width = ranked[(_COVERAGE * usable.sum(axis=0)).astype(int), _LEADS - 1]
        return np.maximum(np.sqrt(central) + np.outer([-1, 0, 1], width), 0) ** 2


def banded_forecasts(
    forecaster: Forecaster, record: Record, weather: SpaceWeather, origins: range
) -> np.ndarray:
    """Forecast after each number of months in `origins`, from only what was known then: (origins, 3, HORIZON).

    Fitted curves stand in for the cycles before a record that begins after 1749.
    """
    record.until(record.start + origins[0] - 1).require(FEWEST_MONTHS, "a forecast")
    known = with_earlier_cycles(record)
    monthly, added = known.monthly.to_numpy(), len(known.monthly) - len(record.monthly)
    lengths = [added + origin for origin in origins]
    known.until(known.start + lengths[0] - 1).require(FEWEST_BAND_MONTHS, "a forecast")
    # Only errors that the band still remembers, from forecasts whose last cycle was truly observed.
    errors = _past_errors(
        forecaster, known, max(lengths[0] - ERROR_MEMORY_MONTHS, added + 2 * HORIZON) - HORIZON
    )
    fits = (partial(_fit_and_forecast, forecaster, monthly[:length], length, [length]) for length in lengths)
    forecasts = track(spread(call, fits), "Forecasting", len(lengths))
    ap, bands = weather.monthly["ap"].reindex(known.monthly.index).to_numpy(), []
    for (central,), length in zip(forecasts, lengths, strict=True):
        bands.append(errors.band(forecaster.with_precursors(central, monthly[:length], ap[:length]), length))
    return np.array(bands)


def _past_errors(forecaster: Forecaster, record: Record, shortest: int) -> PastErrors:
    """Forecast once a year after the first `shortest` months, refitting every eleven years."""
    monthly = record.monthly.to_numpy()
    yearly = np.arange(FEWEST_MONTHS, len(monthly), _MONTHS_BETWEEN_ORIGINS)
    groups = np.split(yearly, range(_ORIGINS_PER_FIT, len(yearly), _ORIGINS_PER_FIT))
    fits = (
        partial(_fit_and_forecast, forecaster, monthly, group[0], group[group >= shortest])
        for group in groups
        if group[-1] >= shortest
    )
    lengths = yearly[yearly >= shortest]
    smoothed = np.append(record.smoothed, np.full(HORIZON, np.nan))
    outcomes = smoothed[lengths[:, None] - 2 * SMOOTHING_LAG + _LEADS - 1]
    return PastErrors(lengths, np.sqrt(outcomes) - np.sqrt(np.vstack(list(spread(call, fits)))))


def _fit_and_forecast(
    forecaster: Forecaster, monthly: np.ndarray, fit_on: int, lengths: Iterable[int]
) -> np.ndarray:
    """Fit on the first `fit_on` months, and forecast after each of `lengths`: (lengths, HORIZON)."""
    fitted = forecaster.fitted(monthly[:fit_on])
    return np.array([fitted.predict(monthly[:length]) for length in lengths])
