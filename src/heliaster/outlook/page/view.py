"""The titles, tables and charts of an outlook, in the form that the page's templates need."""

from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from heliaster.cycle.fans import AP, FLUX, daily_fan, sunspot_fan
from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.forecasting.display import percent
from heliaster.outlook import sources
from heliaster.outlook.comparison import BLACKOUT_LEVELS
from heliaster.outlook.issued import OURS
from heliaster.outlook.page.sun import Sun, sun
from heliaster.outlook.result import Outlook
from heliaster.outlook.skill import reliability
from heliaster.reports.cycle.charts import fan_chart
from heliaster.reports.flare_forecast import words
from heliaster.reports.flare_forecast.sections import FlareSections, is_notable
from heliaster.reports.flare_forecast.week import Week
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart

_ROTATION = pd.Timedelta(days=27)
_CYCLE_MONTHS_BEFORE = 17 * 12


class Index(NamedTuple):
    """The page's card for F10.7 or Ap. Each row holds a date, the forecast, and the ends of its 90% range."""

    title: str
    unit: str
    chart: Chart
    rows: list[tuple[Any, ...]]


class DayTable(NamedTuple):
    """The table of the full disk's daily probabilities for one flare class.

    `rows` maps each forecaster to a probability for each of the `dates`, with NaN for a day that was not
    forecast.
    """

    flare_class: str
    blackout: str
    dates: list[pd.Timestamp]
    rows: dict[str, list[float]]


class View:
    """The values that the outlook's templates show.

    Attributes
    ----------
    flares : FlareSections or None
        The page's sections on flares, or None if there is no flare forecast.
    problems : list of str
        The names of the data sources that have a problem. Missing SHARP records are not listed if the Sun
        is spotless.
    """

    def __init__(self, outlook: Outlook) -> None:
        self.outlook = outlook
        self.week = Week(outlook.nowcast.inputs, outlook.at, outlook.xrays)
        first, last = outlook.nowcast.model.training_span
        self.in_training = first <= outlook.at <= last
        self.problems = [
            name
            for name, problem in outlook.sources["problem"].items()
            if problem and not (name == sources.SHARP and outlook.spotless)
        ]
        self.flares = None
        if outlook.flares is not None:
            before = outlook.changes.set_index(["region", "flare_class"])["before"].to_dict()
            self.flares = FlareSections(
                outlook.flares, outlook.regions, outlook.history, self.week, before, outlook.by_day
            )

    @property
    def title(self) -> str:
        """The browser tab's title, which begins with the full disk's chance."""
        title = f"Solar outlook, {words.moment(self.outlook.at)}"
        if self.flares is None or self.flares.disk is None:
            return title
        return f"{self.flares.flare_class} {percent(self.flares.disk.row.probability)} · {title}"

    @property
    def opening(self) -> str:
        """The sentence that precedes the headline if the Sun is spotless, or else ""."""
        if not self.outlook.spotless:
            return ""
        return "The Sun is spotless and quiet." if self.outlook.quiet else "The Sun is spotless."

    @property
    def if_no_region(self) -> str:
        """The sentence that replaces the table of regions if that table is empty."""
        return (
            "No region has sunspots." if self.outlook.spotless else "No numbered region is known on the disc."
        )

    @property
    def since(self) -> str:
        """A sentence that names the earlier forecast from which the 24-hour changes are measured."""
        time, was_issued = self.outlook.yesterday
        if was_issued:
            return f"Changes in a day are measured from the forecast issued on {words.moment(time)}."
        return (
            f"Changes in a day are measured from a forecast for {words.moment(time)}. "
            "That forecast was computed again, as the log has none."
        )

    @property
    def flare_in_progress(self) -> str:
        """A sentence on a flare that is under way, or ""."""
        return str(self.outlook.nowcast.inputs.in_progress or "")

    @property
    def others_today(self) -> list[tuple[pd.Timestamp, str]]:
        """A pair of today's date and a name for each other forecaster who has forecast single regions for today."""
        days, today = self.outlook.by_day, self.outlook.at.normalize()
        theirs = days[
            (days["date"] == today) & (days["forecaster"] != OURS) & (days["region"] != "Full disk")
        ]
        return [(today, forecaster) for forecaster in theirs["forecaster"].unique()]

    @cached_property
    def day_tables(self) -> list[DayTable]:
        """Every forecaster's chances for the full disk, in a table for each class."""
        disk = self.outlook.by_day[self.outlook.by_day["region"] == "Full disk"]
        dates = sorted(set(disk["date"]))
        tables: dict[str, DayTable] = {}
        for row in disk.itertuples():
            empty = DayTable(row.flare_class, BLACKOUT_LEVELS.get(row.flare_class, ""), dates, {})
            table = tables.setdefault(row.flare_class, empty)
            chances = table.rows.setdefault(row.forecaster, [float("nan")] * len(dates))
            chances[dates.index(row.date)] = row.probability
        return [tables[name] for name in sorted(tables)]

    @property
    def rest_of_today(self) -> str:
        """The full disk's chances until midnight, such as "C 90%, M 40%, X 5%", or "" if there are none."""
        days = self.outlook.days
        if days is None:
            return ""
        rows = days[(days["day"] == 0) & is_full_disk(days)]
        return ", ".join(f"{row.flare_class} {percent(row.probability)}" for row in rows.itertuples())

    @property
    def sun(self) -> Sun:
        """The drawing of the Sun. Prominent regions, and notable returning regions, show their probability."""
        assert self.flares is not None
        prominent = {region.name for region in self.flares.prominent}
        prominent |= {region.name for region in self.flares.due if is_notable(region)}
        return sun(self.outlook, [region.name in prominent for region in self.flares.regions])

    @property
    def unplaced(self) -> int:
        """The number of regions that are not drawn on the Sun because their position is unknown."""
        return int(self.outlook.regions["longitude"].isna().sum())

    @cached_property
    def indices(self) -> list[Index]:
        """The cards of F10.7 and Ap, which cover the 27 days before today and the 27 days from today."""
        daily, observed = self.outlook.daily, self.outlook.cycle.space_weather
        if daily is None or observed is None:
            return []
        today = self.outlook.at.normalize()
        ahead = daily.table.assign(date=pd.to_datetime(daily.table["date"]))
        ahead = ahead[ahead["date"].between(today, today + _ROTATION, inclusive="left")]
        past = observed.daily.loc[today - _ROTATION :]
        indices = []
        for quantity, unit in ((FLUX, "radio flux, sfu"), (AP, "geomagnetic index")):
            index, title = quantity.column, quantity.name
            chart = fan_chart(daily_fan(quantity, past, ahead, today), title, height=150, names_axis=False)
            # A record whose Ap ends before its F10.7 gives no forecast of Ap.
            rows = ahead[["date", index, f"{index}_p05", f"{index}_p95"]].dropna().itertuples(index=False)
            known = past[index].dropna()
            if len(known):
                unit += f"; {known.iloc[-1]:.0f} on {words.day(known.index[-1])}"
            indices.append(Index(title, unit, chart, list(rows)))
        return indices

    @property
    def cycle(self) -> Chart:
        """The chart of the sunspot cycle."""
        forecast = self.outlook.cycle
        fan = sunspot_fan(forecast.record, forecast.table, self.outlook.at, _CYCLE_MONTHS_BEFORE)
        return fan_chart(fan, height=170, names_axis=False)

    @property
    def reliability(self) -> Chart:
        """The reliability diagram: each forecaster's probabilities against how often flares followed."""
        x, y = axes.chances("Chance that was forecast"), axes.chances("Share of cases that flared")
        chart = Chart("Reliability: how often flares followed each chance", x, y, 150)
        chart.line([0, 1], [0, 1], "faint dashed")
        legend = {}
        forecasters = reliability(self.outlook.settled).groupby("forecaster", sort=False)
        ours_first = sorted(forecasters, key=lambda pair: pair[0] != "Ours")
        for place, (name, bins) in enumerate(ours_first):
            style = f"series-{place % 8}"
            legend[style] = name
            chart.line(bins["probability"], bins["flared"], style)
            chart.dot(bins["probability"], bins["flared"], style)
            texts = (
                f"{name}: {percent(row.probability)}\n{row.flared:.0%} of {row.cases:,} cases flared"
                for row in bins.itertuples()
            )
            chart.read_out_points(bins["probability"], bins["flared"], texts)
        chart.legend = legend | {"faint dashed": "perfect"}
        return chart
