"""The data of fan charts, shared by the Matplotlib plots and the report pages.

A fan chart shows observations, followed by a forecast inside its widening 90% band.
"""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from heliaster.cycle.record import Record, smooth_series

MONTHS_BEFORE = 300
DAYS_BEFORE = 81
"""The observations shown before a forecast: about two sunspot cycles of months, or three solar rotations of days."""


class Quantity(NamedTuple):
    """A forecast quantity, with its column in the tables, its display name, what it measures, and its unit."""

    column: str
    name: str
    meaning: str
    unit: str = ""

    @property
    def label(self) -> str:
        """The quantity's name followed by its unit, for an axis or a column heading."""
        return f"{self.name} ({self.unit})" if self.unit else self.name


SUNSPOTS = Quantity("ssn", "Sunspot number", "The sunspot cycle")
FLUX = Quantity("f107_obs", "F10.7", "Solar radio flux", "sfu")
AP = Quantity("ap", "Ap", "Geomagnetic activity", "units of 2 nT")
INDICES = (FLUX, AP)


@dataclass(frozen=True)
class Fan:
    """The observations and the forecast of one quantity, for a fan chart.

    Monthly values are indexed by periods, and daily values by timestamps.

    Attributes
    ----------
    quantity
        The sunspot number, F10.7 or Ap.
    observed
        The observed monthly means or daily values.
    smoothed
        The observed 13-month smoothed values, or None in a chart of days.
    forecast
        The central forecast `middle`, the ends `low` and `high` of its 90% band, and the column `basis`, which is
        "forecast" or "climatology".
    today
        The day on which the forecast was made, or None for a forecast from a past date.
    """

    quantity: Quantity
    observed: pd.Series
    smoothed: pd.Series | None
    forecast: pd.DataFrame
    today: pd.Timestamp | None


def sunspot_fan(
    record: Record, table: pd.DataFrame, today: pd.Timestamp | None, months_before: int = MONTHS_BEFORE
) -> Fan:
    """Return the fan chart's data for the sunspot number, from the observed `record` and a forecast's `table`."""
    monthly = record.monthly.iloc[-months_before:]
    smoothed = record.smoothed.loc[monthly.index[0] :]
    return Fan(SUNSPOTS, monthly, smoothed, monthly_band(SUNSPOTS, table), today)


def index_fan(
    quantity: Quantity, monthly_means: pd.DataFrame, table: pd.DataFrame, today: pd.Timestamp | None
) -> Fan:
    """Return the fan chart's data for monthly F10.7 or Ap, from the observed means and a forecast's `table`."""
    monthly = monthly_means[quantity.column].iloc[-MONTHS_BEFORE:]
    return Fan(quantity, monthly, smooth_series(monthly), monthly_band(quantity, table), today)


def daily_fan(
    quantity: Quantity,
    daily_means: pd.DataFrame,
    table: pd.DataFrame,
    today: pd.Timestamp | None,
    days_before: int = DAYS_BEFORE,
) -> Fan:
    """Return the fan chart's data for daily F10.7 or Ap, from the observed days and one daily forecast's `table`."""
    dates = pd.DatetimeIndex(table["date"])
    first_day = dates[0] - pd.Timedelta(days=days_before)
    observed = daily_means[quantity.column].loc[first_day : dates[-1]]
    return Fan(quantity, observed, None, _band(quantity, table).set_axis(dates), today)


def monthly_band(quantity: Quantity, table: pd.DataFrame) -> pd.DataFrame:
    """Return a quantity's central forecast and 90% band by month, from the `table` of a forecast or hindcast."""
    return _band(quantity, table).set_axis(pd.PeriodIndex(table["month"], freq="M"))


def _band(quantity: Quantity, table: pd.DataFrame) -> pd.DataFrame:
    column = quantity.column
    band = pd.DataFrame(
        {"low": table[f"{column}_p05"], "middle": table[column], "high": table[f"{column}_p95"]}
    )
    return band.assign(basis=table.get("basis", "forecast"))
