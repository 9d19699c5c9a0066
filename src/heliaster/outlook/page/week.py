"""The week before the issue time, for the Sun and for each region."""

from typing import Any, NamedTuple

import pandas as pd

from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.outlook.page import axes, flare_charts
from heliaster.outlook.page.chart import Chart
from heliaster.outlook.page.subjects import Subject
from heliaster.outlook.regions import HISTORY
from heliaster.outlook.result import Outlook


class RegionCharts(NamedTuple):
    chances: Chart
    flares: Chart | None
    flare_count: str
    spots: Chart | None
    keywords: list[flare_charts.KeywordChart]


class Week:
    """`xrays` is the chart of flux and flares, or None if the week has neither."""

    def __init__(self, outlook: Outlook) -> None:
        observed, at = outlook.nowcast.inputs, outlook.at
        self._axis = axes.days(at - HISTORY, at)
        self._flares, self._has_list = flare_charts.NO_FLARES, observed.flares is not None
        self._summaries: dict[int, pd.DataFrame] = {}
        self._records: dict[tuple[str, int], pd.DataFrame] = {}
        if (flares := observed.flares) is not None:
            self._flares = self._within(flares.table.assign(time=flares.known_at))
        if (summaries := observed.summaries) is not None:
            # A summary describes the day that ends at its `valid` time.
            known = summaries[summaries["valid"] + ISSUED_AFTER <= at]
            days = self._within(known.assign(time=known["valid"] - pd.Timedelta(hours=12)))
            self._summaries = dict(list(days.groupby("noaa_ar")))
        if (records := observed.records) is not None:
            self._records = dict(list(self._within(records).groupby(["series", "harpnum"])))
        self.xrays = None
        if outlook.xrays is not None or len(self._flares):
            self.xrays = flare_charts.xray_chart(self._axis, outlook.xrays, self._flares)

    def _within(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["time"].between(self._axis.low, self._axis.high)]

    @property
    def flare_count(self) -> str:
        return _count(self._flares) * self._has_list

    @property
    def strong_flares(self) -> list[Any]:
        """The M and X flares, newest first."""
        return [flare for flare in self._flares[::-1].itertuples() if flare.goes_class[0] in "MX"]

    @property
    def strongest_flare(self) -> Any:
        """That of the last 24 hours, or None."""
        recent = self._flares[self._flares["time"] > self._axis.high - pd.Timedelta(days=1)]
        return next(recent.nlargest(1, "flux").itertuples(), None)

    def disk_chart(self, disk: Subject, flare_class: str) -> Chart:
        title = f"The full disk's chance of {flare_class} in the last week"
        return flare_charts.chance_chart(title, self._axis, disk.chances[[flare_class]], 30)

    def charts(self, region: Subject) -> RegionCharts:
        name, row, week = region.name, region.row, self._axis
        flares = spots = None
        count, keywords = "", []
        if row.noaa_ars and self._has_list and pd.isna(row.due_time):
            own = self._flares[self._flares["noaa_ar"].isin(list(map(int, row.noaa_ars.split(","))))]
            flares, count = flare_charts.flare_chart(f"{name}: flares", week, own), _count(own)
        if (summaries := self._summaries.get(row.main)) is not None:
            spots = flare_charts.spot_chart(f"{name}: sunspots", week, summaries)
        if (records := self._records.get((row.series, row.harpnum))) is not None:
            keywords = flare_charts.keyword_charts(week, records)
        chances = flare_charts.chance_chart(f"{name}: chances in the last week", week, region.chances, 110)
        return RegionCharts(chances, flares, count, spots, keywords)


def _count(flares: pd.DataFrame) -> str:
    letters = [name[0] for name in flares["goes_class"]]
    counts = [f"{letters.count(letter)} {letter}" for letter in "XMC" if letter in letters]
    return f"{', '.join(counts) or 'None of C or stronger'} listed this week."
