"""Hindcasts of the sunspot number: forecasts from past months, scored against what was later observed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import Panels
from heliaster.cycle import plots
from heliaster.cycle.io import sources
from heliaster.cycle.io.columns import COLUMNS
from heliaster.cycle.io.sunspots import SunspotSource, read_sunspots
from heliaster.cycle.method import DEFAULT_METHOD, HORIZON, Forecaster, make_forecaster
from heliaster.cycle.record import SMOOTHING_LAG, MonthLike, Record, last_whole_month, parse_last_day
from heliaster.cycle.uncertainty import band_columns, banded_forecasts
from heliaster.errors import InputError
from heliaster.tables import ColumnChoices, PerFile, describe

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_LEADS = tuple(SMOOTHING_LAG + ahead for ahead in (6, 12, 24, 60, 120))
"""The leads that are scored by default: 6 months and 1, 2, 5 and 10 years after the last observed month."""
FIRST_UNTUNED_ORIGIN = "1960-01"
"""The default forecaster's settings were chosen on origins before this one."""


@dataclass(frozen=True)
class Hindcast:
    """Forecasts of the smoothed sunspot number from many past months, which are called origins.

    Attributes
    ----------
    table
        One row for each origin (`as_of`) and forecast `month`, with `ssn` and its 90% band `ssn_p05` to
        `ssn_p95`. `months_ahead` counts from `as_of`. `lead` counts from the last smoothed value, which is six
        months earlier.
    record
        The whole observed record, against which the forecasts are scored.
    """

    table: pd.DataFrame
    record: Record

    def __repr__(self) -> str:
        origins = self.table["as_of"].unique()
        return f"<Hindcast of {len(origins)} origins, {origins[0]} to {origins[-1]}>"

    def verified(self) -> pd.DataFrame:
        """Return the rows of `table` whose smoothed sunspot number is now known, with that value in `observed`.

        Examples
        --------
        >>> hindcast("demo/cycle/sunspots.csv", "2020-01", method="persistence").verified()["month"].max()
        '2024-12'
        """
        outcomes = self.record.smoothed.set_axis(self.record.smoothed.index.astype("str"))
        return self.table.assign(observed=self.table["month"].map(outcomes)).dropna(subset="observed")

    def scores(self, leads: Sequence[int] = USUAL_LEADS) -> pd.DataFrame:
        """Score the forecasts against the observed smoothed sunspot number at several leads.

        Origins before 1960 and from 1960 are also scored apart, because the default method's settings were chosen
        on the earlier ones.

        Parameters
        ----------
        leads
            The leads to score, in months from the last smoothed value. Lead 18 is 12 months after `as_of`.

        Returns
        -------
        pandas.DataFrame
            One row for each group of `origins` and each lead. `cases` counts the forecasts scored, `rmse` is
            their root-mean-square error, `bias` is the mean of forecast minus observed, and `coverage` is the
            fraction of observations inside the 90% band.

        Examples
        --------
        >>> replay = hindcast("demo/cycle/sunspots.csv", "2020-01", method="persistence")
        >>> replay.scores(leads=[18])["months_ahead"].tolist()
        [12]
        """
        rows = self.verified()
        rows = rows[rows["lead"].isin(leads)]
        error = rows["ssn"] - rows["observed"]
        cases = rows.assign(
            origins=np.where(rows["as_of"] < FIRST_UNTUNED_ORIGIN, "before 1960", "from 1960"),
            error=error,
            squared=error**2,
            covered=rows["observed"].between(rows["ssn_p05"], rows["ssn_p95"]),
        )
        if cases["origins"].nunique() > 1:
            cases = pd.concat([cases.assign(origins="all"), cases])
        scores = cases.groupby(["origins", "months_ahead", "lead"], as_index=False).agg(
            cases=("error", "size"),
            rmse=("squared", "mean"),
            bias=("error", "mean"),
            coverage=("covered", "mean"),
        )
        return scores.assign(rmse=np.sqrt(scores["rmse"]))

    def plot(self, ax: Panels = None) -> "Figure":
        """Plot the RMSE of the forecasts, and the coverage of their 90% band, against the months ahead.

        Parameters
        ----------
        ax
            Two Matplotlib axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the two panels.

        Examples
        --------
        >>> hindcast("demo/cycle/sunspots.csv", "2020-01", method="persistence").plot().savefig("skill.png")
        """
        return plots.skill(self.scores(range(1, HORIZON + 1)), ax)


def hindcast(
    sunspots: SunspotSource,
    start: MonthLike,
    *,
    every: int = 6,
    end: MonthLike | None = None,
    method: str | Forecaster = DEFAULT_METHOD,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Hindcast:
    """Forecast the smoothed sunspot number from a series of past months, to measure a method's accuracy.

    Each forecast is refitted on only the data up to its origin, and equals what `forecast` gives as of that
    month.

    Parameters
    ----------
    sunspots
        Sunspot numbers, as a file or table that `read_sunspots` reads.
    start
        The first origin, which is the last observed month of the first forecast.
    every
        The months between origins.
    end
        The last origin. The default is the last month of the record.
    method
        A name from `method_names`, or a `Forecaster`.
    columns, timezone, time_format
        The same as for `forecast`.

    Returns
    -------
    Hindcast
        The forecasts, with methods that score and plot them.

    Examples
    --------
    >>> hindcast("demo/cycle/sunspots.csv", "2020-01", every=24, method="persistence")
    <Hindcast of 3 origins, 2020-01 to 2024-01>
    """
    if every < 1:
        raise InputError(
            f"A hindcast's forecasts cannot start {every} months apart. Set `every=` to 1 or more."
        )
    forecaster = make_forecaster(method)
    last_day = None if end is None else parse_last_day(end, "`end=`")
    record = read_sunspots(sunspots, columns, timezone=timezone, time_format=time_format)
    record, weather, _ = sources.known_months(record, None, offline=True, last_day=last_day)
    first = record.until(parse_last_day(start, "`start=`").to_period("M")).as_of
    last = record.as_of if last_day is None else min(last_whole_month(last_day), record.as_of)
    if last < first:
        raise InputError(f"The hindcast's last month, {last}, comes before its first, {first}. Swap them.")

    seen = record.until(last)
    lengths = range(first.ordinal - record.start.ordinal + 1, len(seen.monthly) + 1, every)
    bands = banded_forecasts(forecaster, seen, weather, lengths)
    leads = np.tile(np.arange(1, HORIZON + 1), len(lengths))
    origins = np.repeat(lengths, HORIZON) - 1
    ahead = leads - SMOOTHING_LAG
    months = pd.period_range(record.start, last + HORIZON).astype("str")
    keys = {"as_of": months[origins], "month": months[origins + ahead], "lead": leads}
    table = pd.DataFrame(keys | band_columns("ssn", np.hstack(list(bands)).round(1)))
    table = table.assign(months_ahead=ahead, method=forecaster.name, source=record.source)
    return Hindcast(describe(table, COLUMNS, model=forecaster.name), record)
