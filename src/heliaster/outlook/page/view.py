"""An outlook, arranged as the templates show it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.forecasting.display import main_rows, main_target, percent, region_names
from heliaster.outlook import sources
from heliaster.outlook.page import cycle_charts, flare_charts, sun, words
from heliaster.outlook.page.chart import Chart
from heliaster.outlook.page.subjects import subjects
from heliaster.outlook.page.week import Week
from heliaster.outlook.result import Outlook
from heliaster.outlook.skill import reliability

_ROTATION = pd.Timedelta(days=27)
_ALWAYS_SHOWN, _DUE_ALWAYS_SHOWN = 3, 2


class Index(NamedTuple):
    """F10.7 or Ap, with a row for each day: its date, forecast and 90% range."""

    title: str
    unit: str
    chart: Chart
    rows: list[tuple[Any, ...]]


class View:
    """The regions are split into those that are `prominent`, `due` to return, and `folded` away."""

    def __init__(self, outlook: Outlook) -> None:
        self.outlook, self._at, self.week = outlook, outlook.at, Week(outlook)
        self.title = f"Solar outlook, {words.moment(self._at)}"
        first, last = outlook.nowcast.model.training_span
        self.in_training = first <= self._at <= last
        self.lacking = [name for name in sources.FLARE_INPUTS if name in outlook.problems]
        if outlook.flares is not None:
            self._add_forecast(outlook.flares)

    def _add_forecast(self, table: pd.DataFrame) -> None:
        self.flare_class, self.hours = main_target(table)
        self.horizons = sorted(table["horizon_h"].unique())
        self.classes = list(table["flare_class"][table["horizon_h"] == self.hours].unique())
        self.class_key = {name[0]: name for name in self.classes}
        self.valid_until = self._at + pd.Timedelta(hours=self.hours)
        regions, main = self.outlook.regions, main_rows(table)
        disks = main[is_full_disk(main)].assign(region=region_names)
        found = subjects(self.outlook, [*regions.itertuples(), *disks.itertuples()], self.classes)
        self.regions, self.disk = found[: len(regions)], found[-1] if len(disks) else None
        due = regions["due_time"].notna()
        numbered = (regions["noaa_ars"] != "") & ~due
        notable = (regions["probability"] >= words.RISK_STEPS[0]) | (regions["alert"] == 1)
        shown = numbered & (notable | (numbered.cumsum() <= _ALWAYS_SHOWN)) | ~due & (regions["alert"] == 1)
        self.prominent, self.due, self.folded = (
            [self.regions[row] for row in np.flatnonzero(part)] for part in (shown, due, ~shown & ~due)
        )
        self.due_shown = max(_DUE_ALWAYS_SHOWN, int((due & notable).sum()))
        self.sun = sun.sun(self.outlook, shown | due & notable)
        self.unplaced = regions["longitude"].isna().sum()
        self.swpc_has_regions = any(region.swpc for region in self.regions)
        if self.disk:
            self.title = f"{self.flare_class} {percent(self.disk.row.probability)} · {self.title}"

    @property
    def headline(self) -> str:
        """The forecast in one sentence."""
        whole = self.disk or self.regions[0]
        likelihood = words.likelihood(whole.row.probability)
        text = f"{self.flare_class} flares are {likelihood} in the next {self.hours} hours"
        if self.flare_class != "X" and "X" in self.classes and whole.cell("X").alert:
            text += f", and the chance of X is {percent(whole.cell('X').probability)}"
        # The riskiest region is named from the first step of risk on, and the next from the second.
        watched = [
            region.name.replace("Old", "the returning")
            for region, step in zip(self.regions, words.RISK_STEPS[:2], strict=False)
            if region.row.probability >= step
        ]
        return f"{text}. Watch {' and '.join(watched)}." if watched else f"{text}."

    @cached_property
    def indices(self) -> list[Index]:
        """F10.7 and Ap for a solar rotation before and after today."""
        daily, observed = self.outlook.daily, self.outlook.cycle.space_weather
        if daily is None or observed is None:
            return []
        today = self._at.normalize()
        ahead = daily.table.assign(date=pd.to_datetime(daily.table["date"]))
        ahead = ahead[ahead["date"].between(today, today + _ROTATION, inclusive="left")]
        past, indices = observed.daily.loc[today - _ROTATION :], []
        for index, title, unit in (
            ("f107_obs", "F10.7", "radio flux, sfu"),
            ("ap", "Ap", "geomagnetic index"),
        ):
            chart = cycle_charts.daily_chart(title, index, past[index], ahead, today)
            rows = ahead[["date", index, f"{index}_p05", f"{index}_p95"]].itertuples(index=False)
            if len(past):
                unit += f"; {past[index].iloc[-1]:.0f} on {words.day(past.index[-1])}"
            indices.append(Index(title, unit, chart, list(rows)))
        return indices

    @property
    def cycle(self) -> Chart:
        return cycle_charts.cycle_chart(self.outlook.cycle, self._at)

    @property
    def reliability(self) -> Chart:
        return flare_charts.reliability_chart(reliability(self.outlook.settled))

    @cached_property
    def swpc_days(self) -> list[tuple[str, dict[str, float]]]:
        """The full disk's chances for today and SWPC's later days, with a title for each."""
        coming = self.outlook.by_day.query("region == 'Full disk' and forecaster == 'SWPC'")
        later = coming[coming["date"] > self._at].pivot(
            index="date", columns="flare_class", values="probability"
        )
        days = [(f"SWPC, {words.day(day)}", dict(row)) for day, row in later.iterrows()]
        if self.outlook.flares is None or self.disk is None or not self.disk.swpc:
            return days
        today = words.day(self._at)
        return [(f"Ours, {today}", self.disk.at_midnight), (f"SWPC, {today}", self.disk.swpc), *days]
