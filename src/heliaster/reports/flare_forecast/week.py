"""The charts and flare counts of the week before the issue time, for the full disk and for each region."""

from typing import Any, NamedTuple

import pandas as pd

from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.inputs import Inputs
from heliaster.reports.flare_forecast import charts
from heliaster.reports.flare_forecast.charts import KeywordChart
from heliaster.reports.flare_forecast.listed_flares import (
    OLD_SCALE,
    Spans,
    flare_count,
    flares_between,
    gaps_between,
)
from heliaster.reports.flare_forecast.subjects import Subject
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart

_WEEK = pd.Timedelta(days=7)
_DAY = pd.Timedelta(days=1)
_THIS_WEEK = "this week"


class RegionCharts(NamedTuple):
    """The charts in one region's panel, with a sentence that counts its flares. A chart without data is None."""

    chances: Chart
    flares: Chart | None
    flare_count: str
    spots: Chart | None
    keywords: list[KeywordChart]


class Week:
    """The flares, sunspots and SHARP keywords of the seven days before the issue time `at`.

    Attributes
    ----------
    xrays : Chart or None
        The chart of X-ray flux and flares. None if there is neither flux data nor a flare list.
    has_flux : bool
        Whether that chart shows the X-ray flux.
    """

    def __init__(self, inputs: Inputs, at: pd.Timestamp, xrays: pd.DataFrame | None = None) -> None:
        self._axis = axes.times(at - _WEEK, at)
        self._list = inputs.flares
        self._flares = flares_between(self._list, at - _WEEK, at)
        self._region_gaps = self._gaps("X", regions=True)
        self._has_c_flares = not self._gaps("C")

        self._summaries: dict[int, pd.DataFrame] = {}
        if (summaries := inputs.summaries) is not None:
            # A summary describes the day that ends at its `valid` time.
            known = summaries[summaries["valid"] + ISSUED_AFTER <= at]
            days = self._within(known.assign(time=known["valid"] - _DAY / 2))
            self._summaries = dict(list(days.groupby("noaa_ar")))
        self._records: dict[tuple[str, int], pd.DataFrame] = {}
        if (records := inputs.records) is not None:
            self._records = dict(list(self._within(records).groupby(["series", "harpnum"])))

        self.has_flux = xrays is not None
        self.xrays = None
        if self.has_flux or self._list is not None:
            self.xrays = charts.xray_chart(self._axis, xrays, self._flares, self._gaps("X"))

    @property
    def flare_count(self) -> str:
        """Sentences that count the week's flares, with a note if their classes were converted to today's scale."""
        if self._list is None:
            return "There is no flare list."
        count = flare_count(self._flares, self._has_c_flares, _THIS_WEEK)
        if (self._flares["listed_as"] != "").any():
            count += f" {OLD_SCALE}"
        return count

    @property
    def strong_flares(self) -> list[Any]:
        """The week's M and X flares, newest first."""
        return [flare for flare in self._flares[::-1].itertuples() if flare.goes_class[0] in "MX"]

    @property
    def strongest_flare(self) -> Any:
        """The strongest flare of the last 24 hours, or None."""
        recent = self._flares[self._flares["time"] > self._axis.high - _DAY]
        return next(recent.nlargest(1, "flux").itertuples(), None)

    def disk_chart(self, disk: Subject, flare_class: str) -> Chart:
        """Return the small chart of the full disk's probability of one flare class during the week."""
        title = f"The full disk's chance of {flare_class} in the last week"
        return charts.chance_chart(title, self._axis, disk.history[[flare_class]], 30)

    def charts(self, region: Subject) -> RegionCharts:
        """Return the week's charts of one region's probabilities, flares, sunspots and SHARP keywords."""
        name, row = region.name, region.row
        chances = charts.chance_chart(f"{name}: chances in the last week", self._axis, region.history, 110)

        flares, count = None, ""
        if row.noaa_ars and self._list is not None and not region.is_due:
            numbers = [int(number) for number in row.noaa_ars.split(",")]
            own = self._flares[self._flares["noaa_ar"].isin(numbers)]
            flares = charts.flare_chart(f"{name}: flares", self._axis, own, self._region_gaps)
            count = flare_count(own, self._has_c_flares and not self._region_gaps, _THIS_WEEK)

        summaries = self._summaries.get(row.main)
        spots = None if summaries is None else charts.spot_chart(f"{name}: sunspots", self._axis, summaries)
        records = self._records.get((row.series, row.harpnum))
        keywords = [] if records is None else charts.keyword_charts(self._axis, records)
        return RegionCharts(chances, flares, count, spots, keywords)

    def _within(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["time"].between(self._axis.low, self._axis.high)]

    def _gaps(self, flare_class: str, regions: bool = False) -> Spans:
        return gaps_between(self._list, self._axis.low, self._axis.high, flare_class, regions)
