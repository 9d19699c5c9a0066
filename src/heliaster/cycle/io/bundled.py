"""What the package carries: monthly means from 1957, and three fitted numbers for each earlier cycle."""

from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.cycle.methods.hathaway import cycle_curve
from heliaster.cycle.record import Record, SpaceWeather

MONTHLY_FILE = Path(__file__).with_name("data") / "monthly_means.csv"
CURVES_FILE = MONTHLY_FILE.with_name("cycle_curves.csv")
SOURCE = "the bundled monthly means (CelesTrak: WDC-SILSO, Penticton, GFZ)"
FIRST_MONTH = pd.Period("1749-01", "M")

_SCATTER = 1.0  # of monthly means about their curve, in the square root


def bundled_space_weather() -> SpaceWeather:
    """Return the bundled monthly means of sunspot number, observed F10.7 and Ap."""
    frame = pd.read_csv(MONTHLY_FILE, comment="#")
    months = pd.period_range(frame["month"].iloc[0], periods=len(frame), freq="M")
    return SpaceWeather(frame.drop(columns="month").set_axis(months), None, SOURCE)


def bundled_record() -> Record:
    """Return the bundled sunspot numbers."""
    return Record.from_space_weather(bundled_space_weather())


def sum_of_curves(curves: np.ndarray, length: int) -> np.ndarray:
    """Return `length` months from 1749-01, for rows of start (in months from then), amplitude and width."""
    start, amplitude, width = curves.T[..., None]
    return cycle_curve(np.arange(length) - start, amplitude, width).sum(axis=0)


def with_earlier_cycles(record: Record) -> Record:
    """Let fitted curves stand in for the cycles from 1749 to the record's start.

    They get the usual scatter, or a forecaster would learn to trust single months too far.
    """
    curves = pd.read_csv(CURVES_FILE, comment="#").to_numpy()
    missing = record.start.ordinal - FIRST_MONTH.ordinal
    if not 0 < missing <= curves[-1, 0]:
        return record
    scatter = np.random.default_rng(0).normal(0, _SCATTER, missing)
    earlier = (np.sqrt(np.maximum(sum_of_curves(curves, missing) - _SCATTER**2, 0)) + scatter) ** 2
    months = pd.period_range(FIRST_MONTH, record.as_of)
    return Record.from_monthly(pd.Series(np.append(earlier, record.monthly), months), record.source)
