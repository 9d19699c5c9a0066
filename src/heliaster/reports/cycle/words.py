"""Format dates, values and ranges for the reports on the sunspot cycle, F10.7 and Ap."""

from collections.abc import Mapping

import pandas as pd

from heliaster.cycle.fans import Quantity

UNITS_EXPLAINED = (
    "F10.7 is the Sun's radio flux at 10.7 cm in solar flux units (1 sfu is 10⁻²² W m⁻² Hz⁻¹). It is as observed, "
    "not adjusted to 1 AU, and without radio bursts. Ap is the daily geomagnetic index, in units of 2 nT."
)
STORM_LIMITS = (
    "The forecasts of Ap and storms use only the indices of earlier days. They take no account of coronal mass "
    "ejections, nor of a storm that began after the last day observed."
)


def day(time: pd.Timestamp | str) -> str:
    """Format a date, such as "8 May 2024"."""
    time = pd.Timestamp(time)
    return f"{time.day} {time:%b %Y}"


def month(period: pd.Period | str) -> str:
    """Format a month, such as "May 2024"."""
    return pd.Period(period, "M").strftime("%b %Y")


def times(index: pd.Index) -> list[str]:
    """Format each entry of `index`: monthly periods as "May 2024", and times as "8 May 2024"."""
    if isinstance(index, pd.PeriodIndex):
        return index.strftime("%b %Y").tolist()
    return list(map(day, index))


def amount(quantity: Quantity, value: float) -> str:
    """Round a value and add its unit, such as "142 sfu". Ap and the sunspot number get no unit."""
    return f"{value:.0f} sfu" if quantity.unit == "sfu" else f"{value:.0f}"


def estimate(quantity: Quantity, row: pd.Series) -> str:
    """Format one row of `Fan.forecast`, such as "142 sfu (90% range 120 to 171)"."""
    return f"{amount(quantity, row['middle'])} (90% range {row['low']:.0f} to {row['high']:.0f})"


def band_table(bands: Mapping[Quantity, pd.DataFrame]) -> pd.DataFrame:
    """Return a table with two columns for each quantity: the rounded forecast, and its 90% range as text.

    Each table in `bands` has the columns `low`, `middle` and `high`.
    """
    columns = {}
    for quantity, band in bands.items():
        low, middle, high = (band[part].round().astype("Int64") for part in ("low", "middle", "high"))
        ranges = low.astype("str") + " to " + high.astype("str")
        columns[quantity.label] = middle
        columns[f"90% range of {quantity.name.replace('Sunspot', 'sunspot')}"] = ranges.where(low.notna())
    return pd.DataFrame(columns).reset_index(drop=True)
