"""The week before the issue time, for the Sun and for each region."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heliaster.flares.data.events.classes import PRE_2020, class_name
from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.inputs import Inputs
from heliaster.reports.flare_forecast import charts
from heliaster.reports.flare_forecast.charts import KeywordChart, Spans
from heliaster.reports.flare_forecast.subjects import Subject
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart

_WEEK = pd.Timedelta(days=7)
_DAY = pd.Timedelta(days=1)
_NO_FLARES = pd.DataFrame(
    {"time": pd.DatetimeIndex([]), "flux": 0.0, "goes_class": "", "listed_as": "", "noaa_ar": 0}
)


class RegionCharts(NamedTuple):
    """The charts of a region's panel. Those that the inputs cannot give are None."""

    chances: Chart
    flares: Chart | None
    flare_count: str
    spots: Chart | None
    keywords: list[KeywordChart]


class Week:
    """The flares, spots and keywords of the week before `at`.

    Attributes
    ----------
    xrays : the chart of X-ray flux and flares, or None if there is neither a flux nor a flare list.
    has_flux : whether that chart shows the flux.
    """

    def __init__(self, inputs: Inputs, at: pd.Timestamp, xrays: pd.DataFrame | None = None) -> None:
        self._axis = axes.times(at - _WEEK, at)
        self._list = inputs.flares
        self._flares = _NO_FLARES
        if self._list is not None:
            self._flares = _on_todays_scale(self._within(self._list.table.assign(time=self._list.known_at)))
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
        """Sentences that count the whole Sun's flares, and say on which scale."""
        if self._list is None:
            return "There is no flare list."
        count = self._count(self._flares, self._has_c_flares)
        if (self._flares["listed_as"] != "").any():
            count += " Classes are on today's scale, on which a flare listed as C7.0 before 2020 is an M1.0."
        return count

    @property
    def strong_flares(self) -> list[Any]:
        """The M and X flares, newest first."""
        return [flare for flare in self._flares[::-1].itertuples() if flare.goes_class[0] in "MX"]

    @property
    def strongest_flare(self) -> Any:
        """The strongest flare of the last 24 hours, or None."""
        recent = self._flares[self._flares["time"] > self._axis.high - _DAY]
        return next(recent.nlargest(1, "flux").itertuples(), None)

    def disk_chart(self, disk: Subject, flare_class: str) -> Chart:
        """Return the small chart of the full disk's chance of one class."""
        title = f"The full disk's chance of {flare_class} in the last week"
        return charts.chance_chart(title, self._axis, disk.history[[flare_class]], 30)

    def charts(self, region: Subject) -> RegionCharts:
        """Return the charts of a region's panel."""
        name, row = region.name, region.row
        chances = charts.chance_chart(f"{name}: chances in the last week", self._axis, region.history, 110)

        flares, count = None, ""
        if row.noaa_ars and self._list is not None and not region.is_due:
            numbers = [int(number) for number in row.noaa_ars.split(",")]
            own = self._flares[self._flares["noaa_ar"].isin(numbers)]
            flares = charts.flare_chart(f"{name}: flares", self._axis, own, self._region_gaps)
            count = self._count(own, self._has_c_flares and not self._region_gaps)

        summaries = self._summaries.get(row.main)
        spots = None if summaries is None else charts.spot_chart(f"{name}: sunspots", self._axis, summaries)
        records = self._records.get((row.series, row.harpnum))
        keywords = [] if records is None else charts.keyword_charts(self._axis, records)
        return RegionCharts(chances, flares, count, spots, keywords)

    def _within(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["time"].between(self._axis.low, self._axis.high)]

    def _gaps(self, flare_class: str, regions: bool = False) -> Spans:
        """Return the parts of the week, to the hour, in which the list does not hold all flares of a class."""
        hours = pd.date_range(self._axis.low, self._axis.high, freq="h")
        if self._list is None:
            return [(hours[0], hours[-1])]
        is_gap = np.isnan(self._list.coverage.days_running(hours.to_numpy(), flare_class, regions))
        edges = np.flatnonzero(np.diff(is_gap, prepend=False, append=False))
        return [(hours[start], hours[end - 1]) for start, end in edges.reshape(-1, 2)]

    @staticmethod
    def _count(flares: pd.DataFrame, is_complete: bool) -> str:
        letters = [name[0] for name in flares["goes_class"]]
        counts = ", ".join(f"{letters.count(letter)} {letter}" for letter in "XMC" if letter in letters)
        if is_complete:
            return f"{counts or 'None of C or stronger'} listed this week."
        listed = f"{counts} listed. " if counts else ""
        return f"{listed}The list is not complete for this week, so flares may be missing."


def _on_todays_scale(flares: pd.DataFrame) -> pd.DataFrame:
    """Name each flare by its flux on today's scale, which the forecasts use. `listed_as` keeps an older name."""
    is_old = flares["scale"] == PRE_2020
    todays_names = pd.Series([class_name(flux) for flux in flares["flux"]], flares.index, "str")
    listed_names = flares["goes_class"]
    return flares.assign(
        goes_class=listed_names.mask(is_old, todays_names), listed_as=listed_names.where(is_old, "")
    )
