"""The record that ships with Heliaster: observed days from 1957, and a fitted curve for each earlier cycle."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import parquet

from heliaster.cycle.methods.hathaway import cycle_curve
from heliaster.cycle.record import Record
from heliaster.cycle.space_weather import SpaceWeather

DAYS_FILE = Path(__file__).with_name("data") / "observed_days.parquet"
CURVES_FILE = DAYS_FILE.with_name("cycle_curves.csv")
FIRST_DAY, FIRST_MONTH = pd.Timestamp("1957-10-01"), pd.Period("1749-01", "M")
TENTHS = ["f107_obs", "f107_adj"]
"""The columns that are stored as whole tenths."""
CREDIT = """\
# From the observed days of CelesTrak's SW-All.txt.
# ssn: WDC-SILSO, Royal Observatory of Belgium, Brussels, doi:10.24414/qnza-ac80, CC BY-NC 4.0.
# f107_obs: Ottawa and Penticton, in sfu as observed (not adjusted to 1 AU).
# ap: GFZ Potsdam, CC BY 4.0.
"""

_SOURCE = "the bundled record (CelesTrak: WDC-SILSO, Penticton, GFZ)"
_SCATTER = 1.0  # The standard deviation of sqrt(monthly sunspot number) about the fitted curves.


@cache
def bundled_space_weather() -> SpaceWeather:
    """Return the daily F10.7, Ap and sunspot numbers that ship with Heliaster, which begin on 1957-10-01."""
    stored = parquet.ParquetFile(DAYS_FILE).read(use_threads=False)
    columns = {name: stored[name].to_numpy() / (10 if name in TENTHS else 1) for name in stored.column_names}
    return SpaceWeather(
        pd.DataFrame(columns, pd.date_range(FIRST_DAY, periods=len(stored), unit="us")), _SOURCE
    )


def bundled_record() -> Record:
    """Return the monthly means of the bundled sunspot numbers."""
    return Record.from_monthly(bundled_space_weather().monthly["ssn"], _SOURCE)


def sum_of_curves(curves: np.ndarray, length: int) -> np.ndarray:
    """Return `length` monthly sunspot numbers from 1749-01, as a sum of one Hathaway curve for each cycle.

    Each row of `curves` holds a cycle's start in months from 1749-01, its amplitude, and its width in months.
    """
    start, amplitude, width = curves.T[..., None]
    return cycle_curve(np.arange(length) - start, amplitude, width).sum(axis=0)


@cache
def known_numbers() -> pd.Series:
    """Return reference monthly sunspot numbers: the fitted curves from 1749, then the bundled observations."""
    observed = bundled_record().monthly
    curve = sum_of_curves(_curves(), observed.index[0].ordinal - FIRST_MONTH.ordinal)
    return pd.Series(np.append(curve, observed), pd.period_range(FIRST_MONTH, observed.index[-1]))


@cache
def _curves() -> np.ndarray:
    return pd.read_csv(CURVES_FILE, comment="#").to_numpy()


def with_earlier_cycles(record: Record) -> Record:
    """Extend a sunspot record back to 1749 with the bundled curves that were fitted to the earlier cycles.

    Realistic monthly noise is added to the curves. Without it, a forecaster would learn to trust single months
    too much.
    """
    curves = _curves()
    missing = record.start.ordinal - FIRST_MONTH.ordinal
    if not 0 < missing <= curves[-1, 0]:
        return record
    scatter = np.random.default_rng(0).normal(0, _SCATTER, missing)
    # Noise in the square root raises the mean by its variance, so that is subtracted first.
    roots = np.sqrt(np.maximum(sum_of_curves(curves, missing) - _SCATTER**2, 0))
    earlier = (roots + scatter) ** 2
    months = pd.period_range(FIRST_MONTH, record.as_of)
    return Record.from_monthly(pd.Series(np.append(earlier, record.monthly), months), record.source)
