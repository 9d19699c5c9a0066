"""The times at which forecasts are issued."""

import re

import pandas as pd

from heliaster.errors import InputError, refuse_without_effect
from heliaster.tables import TimeLike, iso, parse_time

MAX_ISSUE_TIMES = 200_000
_DEFAULT_STEP = "24h"


def issue_times(
    record_times: pd.Series,
    at: TimeLike | None,
    start: TimeLike | None,
    end: TimeLike | None,
    every: str | pd.Timedelta | None,
) -> pd.DatetimeIndex:
    """Return the issue times that the user asked for.

    These are the single time `at`, or the times from `start` to `end` in steps of `every`. A missing `start` or
    `end` is taken from `record_times`, the times of the input data. If no time is given at all, the latest of the
    `record_times` is used.
    """
    latest = record_times.max().ceil("min")
    if start is None and end is None:
        refuse_without_effect("there is no range from `start=` to `end=`", every=every)
        return pd.DatetimeIndex([latest if at is None else parse_time(at, "`at=`")])
    if at is not None:
        raise InputError("`at=` cannot be combined with `start=` or `end=`. Give one time or a range.")
    first = record_times.min().ceil("D") if start is None else parse_time(start, "`start=`")
    last = latest if end is None else parse_time(end, "`end=`")
    step = parse_step(_DEFAULT_STEP if every is None else every)
    if last < first:
        raise InputError(
            f"The range ends at {iso(last)}, before it starts at {iso(first)}. Check `start=` and `end=`."
        )
    if (last - first) / step > MAX_ISSUE_TIMES:
        raise InputError(
            f"The range of times is over the limit of {MAX_ISSUE_TIMES:,} issue times for one forecast. Shorten the "
            "range, or give a longer step with `every=`."
        )
    return pd.date_range(first, last, freq=step)


def parse_step(every: str | pd.Timedelta, argument: str = "every") -> pd.Timedelta:
    """Read a time step such as "96min", "6h" or "1d". `argument` is the name that an error message gives it."""
    problem = InputError(
        f"`{argument}=` {every} is not a step of a minute or more. Write it like 96min, 6h or 1d."
    )
    try:
        # pandas wants a capital D for days and a small h for hours.
        step = pd.Timedelta(re.sub(r"d$", "D", every.strip().lower()) if isinstance(every, str) else every)
    except (ValueError, OverflowError) as error:
        raise problem from error
    if not step >= pd.Timedelta(minutes=1):
        raise problem
    return step
