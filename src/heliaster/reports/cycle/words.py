"""Times, values and ranges as the cycle's pages spell them."""

from collections.abc import Mapping

import pandas as pd

from heliaster.cycle.fans import Quantity

UNITS_EXPLAINED = (
    "F10.7 is the Sun's radio flux at 10.7 cm in solar flux units (1 sfu is 10⁻²² W m⁻² Hz⁻¹). It is as observed, "
    "not adjusted to 1 AU, and without radio bursts. Ap is the daily geomagnetic index, in units of 2 nT."
)


def day(time: pd.Timestamp | str) -> str:
    """Spell a day as "8 May 2024"."""
    time = pd.Timestamp(time)
    return f"{time.day} {time:%b %Y}"


def month(period: pd.Period | str) -> str:
    """Spell a month as "May 2024"."""
    return pd.Period(period, "M").strftime("%b %Y")


def times(index: pd.Index) -> list[str]:
    """Spell each month of an index of periods, or each day of an index of times."""
    if isinstance(index, pd.PeriodIndex):
        return index.strftime("%b %Y").tolist()
    return list(map(day, index))


def amount(quantity: Quantity, value: float) -> str:
    """Spell a value as "142 sfu". Ap and the sunspot number are indices, which are spoken without a unit."""
    return f"{value:.0f} sfu" if quantity.unit == "sfu" else f"{value:.0f}"


def estimate(quantity: Quantity, row: pd.Series) -> str:
    """Spell a row of `Fan.forecast` as "142 sfu (90% range 120 to 171)"."""
    return f"{amount(quantity, row['middle'])} (90% range {row['low']:.0f} to {row['high']:.0f})"


def band_table(bands: Mapping[Quantity, pd.DataFrame]) -> pd.DataFrame:
    """Return a column of whole numbers and one of 90% ranges for each quantity's `middle`, `low` and `high`."""
    columns = {}
    for quantity, band in bands.items():
        low, middle, high = (band[part].round().astype("Int64") for part in ("low", "middle", "high"))
        ranges = low.astype("str") + " to " + high.astype("str")
        columns[quantity.label] = middle
        columns[f"90% range of {quantity.name.replace('Sunspot', 'sunspot')}"] = ranges.where(low.notna())
    return pd.DataFrame(columns).reset_index(drop=True)
