"""Observations and the forecast that follows them, prepared once for Matplotlib's plots and the pages' charts."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from heliaster.cycle.record import Record, smooth_series

MONTHS_BEFORE = 300
DAYS_BEFORE = 81
"""How much of the record is usually drawn: two sunspot cycles, or three solar rotations."""


class Quantity(NamedTuple):
    """A forecast quantity: its column in the tables, its name for people, what it measures, and its unit."""

    column: str
    name: str
    meaning: str
    unit: str = ""

    @property
    def label(self) -> str:
        """The name with the unit, for an axis or a table's heading."""
        return f"{self.name} ({self.unit})" if self.unit else self.name


SUNSPOTS = Quantity("ssn", "Sunspot number", "The sunspot cycle")
FLUX = Quantity("f107_obs", "F10.7", "Solar radio flux", "sfu")
AP = Quantity("ap", "Ap", "Geomagnetic activity", "units of 2 nT")
INDICES = (FLUX, AP)


@dataclass(frozen=True)
class Fan:
    """One quantity as it was observed, and its forecast. Months are indexed by periods, and days by times.

    Attributes
    ----------
    observed : the monthly or daily means.
    smoothed : the 13-month smoothed values. A fan of days has None.
    forecast : `middle`, the ends `low` and `high` of its 90% band, and `basis`: "forecast" or "climatology".
    today : the day of issue, or None for a replay.
    """

    quantity: Quantity
    observed: pd.Series
    smoothed: pd.Series | None
    forecast: pd.DataFrame
    today: pd.Timestamp | None


def sunspot_fan(
    record: Record, table: pd.DataFrame, today: pd.Timestamp | None, months_before: int = MONTHS_BEFORE
) -> Fan:
    """Return the last months of `record`, and the sunspot number in the `table` of a forecast."""
    monthly = record.monthly.iloc[-months_before:]
    smoothed = record.smoothed.loc[monthly.index[0] :]
    return Fan(SUNSPOTS, monthly, smoothed, monthly_band(SUNSPOTS, table), today)


def index_fan(
    quantity: Quantity, monthly_means: pd.DataFrame, table: pd.DataFrame, today: pd.Timestamp | None
) -> Fan:
    """Return the last monthly means of F10.7 or Ap, and that index in the `table` of a forecast."""
    monthly = monthly_means[quantity.column].iloc[-MONTHS_BEFORE:]
    return Fan(quantity, monthly, smooth_series(monthly), monthly_band(quantity, table), today)


def daily_fan(
    quantity: Quantity,
    daily_means: pd.DataFrame,
    table: pd.DataFrame,
    today: pd.Timestamp | None,
    days_before: int = DAYS_BEFORE,
) -> Fan:
    """Return F10.7 or Ap in the `table` of one daily forecast, with the days before it and any known outcomes."""
    dates = pd.DatetimeIndex(table["date"])
    first_day = dates[0] - pd.Timedelta(days=days_before)
    observed = daily_means[quantity.column].loc[first_day : dates[-1]]
    return Fan(quantity, observed, None, _band(quantity, table).set_axis(dates), today)


def monthly_band(quantity: Quantity, table: pd.DataFrame) -> pd.DataFrame:
    """Return `Fan.forecast` for the rows of a monthly forecast or hindcast."""
    return _band(quantity, table).set_axis(pd.PeriodIndex(table["month"], freq="M"))


def _band(quantity: Quantity, table: pd.DataFrame) -> pd.DataFrame:
    column = quantity.column
    band = pd.DataFrame(
        {"low": table[f"{column}_p05"], "middle": table[column], "high": table[f"{column}_p95"]}
    )
    return band.assign(basis=table.get("basis", "forecast"))
