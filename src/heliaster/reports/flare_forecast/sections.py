"""`FlareSections`, which arranges one issue time's flare forecast for the templates."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.forecasting.display import main_rows, main_target, percent, region_names
from heliaster.reports.flare_forecast import words
from heliaster.reports.flare_forecast.subjects import Subject
from heliaster.reports.flare_forecast.week import Week
from heliaster.reports.kit.document import asset, environment

STYLE = asset(__package__, "flares.css")
SCRIPT = asset(__package__, "flares.js")

MOST_PANELS = 40
"""The number of regions that get a panel. Further regions get one only with an alert, to keep the page small."""

_ALWAYS_SHOWN = 3
_DUE_ALWAYS_SHOWN = 2

environment().filters |= {
    formatter.__name__: formatter
    for formatter in (
        words.age,
        words.day,
        words.magnetic,
        words.mcintosh,
        words.moment,
        words.risk,
        words.with_quantities,
    )
}
environment().filters["percent"] = percent


class FlareSections:
    """The flare forecast of one issue time, arranged by region for the templates.

    Parameters
    ----------
    table : DataFrame
        The forecast table for that issue time.
    regions : DataFrame
        The table of `describe_regions`.
    history : DataFrame
        The last week's probabilities, from `past_chances`.
    week : Week
        The last week's flares, sunspots and SHARP keywords.
    before : dict or None
        Yesterday's probabilities, by region and flare class. None if there is nothing to compare with.
    by_day : DataFrame, optional
        Forecasters' probabilities for whole UTC days: `region`, `date`, `forecaster`, `flare_class` and
        `probability`.

    Attributes
    ----------
    disk : Subject or None
        The full disk, if it was forecast.
    regions : list of Subject
        All the regions, likeliest to flare first.
    prominent, due, folded : list of Subject
        The same regions in three groups: the main table, the regions due to return from the far side, and
        the collapsed table of quiet or unnumbered regions.
    window, period : str
        The window by which the regions are ranked, such as "24 hours", and its phrase, "in the next 24 hours".
    """

    def __init__(
        self,
        table: pd.DataFrame,
        regions: pd.DataFrame,
        history: pd.DataFrame,
        week: Week,
        before: Mapping[tuple[str, str], float] | None,
        by_day: pd.DataFrame | None = None,
    ) -> None:
        main = main_rows(table).assign(region=region_names)
        first = next(main.itertuples())
        self.week = week
        self.has_changes = before is not None
        self.flare_class, self.hours = main_target(table)
        self.window = _window_name(first)
        self.period = f"on {self.window}" if "day" in table else f"in the next {self.window}"
        self.window_title = "Chance on" if "day" in table else "Chance within"
        self.valid_until = getattr(first, "window_end", first.issue_time + pd.Timedelta(hours=self.hours))

        windows = _windows_by_region(table)
        self.classes = list(windows[first.region][self.window])
        self.class_key = {name[0]: name for name in self.classes}
        days = _days_by_region(by_day)
        history = history.reindex(columns=pd.MultiIndex.from_product([list(windows), self.classes]))

        def subject(row: Any) -> Subject:
            name = row.region
            earlier = {
                flare_class: (before or {}).get((name, flare_class), float("nan"))
                for flare_class in self.classes
            }
            return Subject(name, row, "", windows[name], self.window, history[name], earlier, days[name])

        self.regions = [subject(row) for row in regions.itertuples()]
        self.disk = next((subject(row) for row in main[is_full_disk(main)].itertuples()), None)
        self._give_anchors()
        self._sort_by_prominence()

    @property
    def headline(self) -> str:
        """One or two sentences that say how likely flares are, and which regions to watch."""
        whole = self.disk or self.regions[0]
        text = f"{self.flare_class} flares are {words.likelihood(whole.row.probability)} {self.period}"
        if self.flare_class != "X" and "X" in self.classes and whole.cell("X").alert:
            text += f", and the chance of X is {percent(whole.cell('X').probability)}"
        # The likeliest region is named if its probability is at least 5%, and the second if its own is at least 20%.
        watched = [
            region.name.replace("Old", "the returning")
            for region, step in zip(self.regions, words.RISK_STEPS[:2], strict=False)
            if region.row.probability >= step
        ]
        return f"{text}. Watch {' and '.join(watched)}." if watched else f"{text}."

    def _give_anchors(self) -> None:
        """Choose the regions that get a panel, and give each panel its HTML id."""
        taken = set()
        for place, region in enumerate(self.regions):
            anchor = "region-" + re.sub(r"\W+", "-", region.name.replace("AR ", ""))
            # Two HARPs can carry the same numbers.
            if (place < MOST_PANELS or region.alerts) and anchor not in taken:
                region.anchor = anchor
                taken.add(anchor)

    def _sort_by_prominence(self) -> None:
        """Divide the regions into `prominent`, `due` and `folded`."""
        self.prominent: list[Subject] = []
        self.folded: list[Subject] = []
        self.due = [region for region in self.regions if region.is_due]
        self.due_shown = max(_DUE_ALWAYS_SHOWN, sum(map(is_notable, self.due)))
        numbered_count = 0
        for region in self.regions:
            if region.is_due:
                continue
            is_numbered = region.row.noaa_ars != ""
            numbered_count += is_numbered
            if region.alerts or (is_numbered and (is_notable(region) or numbered_count <= _ALWAYS_SHOWN)):
                self.prominent.append(region)
            else:
                self.folded.append(region)


def is_notable(region: Subject) -> bool:
    """Tell whether a region has an alert, or a probability of at least 5%, for the main flare class."""
    return bool(region.row.probability >= words.RISK_STEPS[0] or region.row.alert)


def _window_name(row: Any) -> str:
    """Name a forecast row's window, such as "24 hours", "8 May" or "the rest of 8 May"."""
    if not hasattr(row, "day"):
        return f"{row.horizon_h} hours"
    return ("the rest of " if row.day == 0 else "") + words.day(row.window_start)


def _windows_by_region(table: pd.DataFrame) -> dict[str, dict[str, dict[str, Any]]]:
    """Index the forecast's rows by region, then by the window's name, and then by flare class."""
    windows: dict[str, dict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    in_order = table.assign(region=region_names).sort_values(
        "day" if "day" in table else "horizon_h", kind="stable"
    )
    for row in in_order.itertuples():
        windows[row.region][_window_name(row)].setdefault(row.flare_class, row)
    return windows


def _days_by_region(
    by_day: pd.DataFrame | None,
) -> dict[str, dict[tuple[pd.Timestamp, str], dict[str, float]]]:
    """Index the daily probabilities by region, then by date and forecaster, and then by flare class."""
    days: dict[str, dict[tuple[pd.Timestamp, str], dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    if by_day is not None:
        for row in by_day.dropna(subset="probability").sort_values("date", kind="stable").itertuples():
            days[row.region][row.date, row.forecaster][row.flare_class] = row.probability
    return days
