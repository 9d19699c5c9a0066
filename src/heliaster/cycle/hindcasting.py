"""Replay a forecaster through the record, and score it against what happened."""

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
"""Half a year, and 1, 2, 5 and 10 years, after the last observed month."""
FIRST_UNTUNED_ORIGIN = "1960-01"
"""The default forecaster's settings were chosen on origins before this one."""


@dataclass(frozen=True)
class Hindcast:
    """Forecasts from many origins.

    Attributes
    ----------
    table : `as_of`, `month`, and `ssn` with its 90% band. `months_ahead` counts from `as_of`, and `lead` from
        the last smoothed value, six months earlier.
    record : the whole record, which holds the outcomes.
    """

    table: pd.DataFrame
    record: Record

    def __repr__(self) -> str:
        origins = self.table["as_of"].unique()
        return f"<Hindcast of {len(origins)} origins, {origins[0]} to {origins[-1]}>"

    def verified(self) -> pd.DataFrame:
        """Return the rows whose outcome is known, with that in `observed`.

        >>> hindcast("demo/cycle/sunspots.csv", "2020-01", method="persistence").verified()["month"].max()
        '2024-12'
        """
        outcomes = self.record.smoothed.set_axis(self.record.smoothed.index.astype("str"))
        return self.table.assign(observed=self.table["month"].map(outcomes)).dropna(subset="observed")

    def scores(self, leads: Sequence[int] = USUAL_LEADS) -> pd.DataFrame:
        """Return RMSE, bias and the band's coverage by lead: for all origins, and either side of 1960.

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
        """Draw error and coverage by lead.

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
    """Forecast from `start` and every `every` months up to `end`, refitting on only what was known then.

    Each forecast is the one that `forecast` gives as of that month.

    >>> hindcast("demo/cycle/sunspots.csv", "2020-01", every=24, method="persistence")
    <Hindcast of 3 origins, 2020-01 to 2024-01>
    """
    if every < 1:
        raise InputError(f"Origins cannot be {every} months apart. Choose 1 or more.")
    forecaster = make_forecaster(method)
    last_day = None if end is None else parse_last_day(end, "`end=`")
    record = read_sunspots(sunspots, columns, timezone=timezone, time_format=time_format)
    record, weather, _ = sources.known_months(record, None, offline=True, last_day=last_day)
    first = record.until(parse_last_day(start, "`start=`").to_period("M")).as_of
    last = record.as_of if last_day is None else min(last_whole_month(last_day), record.as_of)
    if last < first:
        raise InputError(f"The last origin, {last}, comes before the first, {first}. Swap them.")

    seen = record.until(last)
    lengths = range(first.ordinal - record.start.ordinal + 1, len(seen.monthly) + 1, every)
    bands = banded_forecasts(forecaster, seen, weather, lengths)
    leads, origins = np.tile(np.arange(1, HORIZON + 1), len(lengths)), np.repeat(lengths, HORIZON) - 1
    months, ahead = pd.period_range(record.start, last + HORIZON).astype("str"), leads - SMOOTHING_LAG
    when = {"as_of": months[origins], "month": months[origins + ahead], "lead": leads}
    table = pd.DataFrame(when | band_columns("ssn", np.hstack(list(bands)).round(1)))
    table = table.assign(months_ahead=ahead, method=forecaster.name, source=record.source)
    return Hindcast(describe(table, COLUMNS, model=forecaster.name), record)
