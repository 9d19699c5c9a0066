"""What the package carries: the observed days from 1957, and three fitted numbers for each earlier cycle."""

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
_SCATTER = 1.0  # of monthly means about their curve, in the square root


@cache
def bundled_space_weather() -> SpaceWeather:
    """Return the bundled days."""
    stored = parquet.ParquetFile(DAYS_FILE).read(use_threads=False)
    columns = {name: stored[name].to_numpy() / (10 if name in TENTHS else 1) for name in stored.column_names}
    return SpaceWeather(
        pd.DataFrame(columns, pd.date_range(FIRST_DAY, periods=len(stored), unit="us")), _SOURCE
    )


def bundled_record() -> Record:
    """Return the monthly means of the bundled sunspot numbers."""
    return Record.from_monthly(bundled_space_weather().monthly["ssn"], _SOURCE)


def sum_of_curves(curves: np.ndarray, length: int) -> np.ndarray:
    """Return `length` months from 1749-01, for rows of start (in months from then), amplitude and width."""
    start, amplitude, width = curves.T[..., None]
    return cycle_curve(np.arange(length) - start, amplitude, width).sum(axis=0)


@cache
def known_numbers() -> pd.Series:
    """Return the bundled monthly means, and before them the fitted curves from 1749."""
    observed = bundled_record().monthly
    curve = sum_of_curves(_curves(), observed.index[0].ordinal - FIRST_MONTH.ordinal)
    return pd.Series(np.append(curve, observed), pd.period_range(FIRST_MONTH, observed.index[-1]))


@cache
def _curves() -> np.ndarray:
    return pd.read_csv(CURVES_FILE, comment="#").to_numpy()


def with_earlier_cycles(record: Record) -> Record:
    """Let fitted curves stand in for the cycles from 1749 to the record's start.

    They get the usual scatter, or a forecaster would learn to trust single months too far.
    """
    curves = _curves()
    missing = record.start.ordinal - FIRST_MONTH.ordinal
    if not 0 < missing <= curves[-1, 0]:
        return record
    scatter = np.random.default_rng(0).normal(0, _SCATTER, missing)
    earlier = (np.sqrt(np.maximum(sum_of_curves(curves, missing) - _SCATTER**2, 0)) + scatter) ** 2
    months = pd.period_range(FIRST_MONTH, record.as_of)
    return Record.from_monthly(pd.Series(np.append(earlier, record.monthly), months), record.source)
