"""All that was forecast for the full disk or one region, gathered from the tables."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from heliaster.flares.forecasting.display import location
from heliaster.reports.flare_forecast import words


@dataclass
class Subject:
    """The full disk or a region.

    Attributes
    ----------
    row : its row of `describe_regions`, or the full disk's row of the main class and window.
    anchor : the id of its panel on the page, or "" if it has none.
    windows : its rows of the forecast table, by the name of the window, such as "24 hours", and then by class.
    main_window : the name of the window that ranks the regions.
    history : its probabilities of the last week, with issue times as rows and classes as columns.
    before : yesterday's probability of each class, which is NaN or absent if it had no forecast then.
    by_day : each forecaster's probability of each class, by UTC day and forecaster.
    """

    name: str
    row: Any
    anchor: str
    windows: dict[str, dict[str, Any]]
    main_window: str
    history: pd.DataFrame
    before: dict[str, float]
    by_day: dict[tuple[pd.Timestamp, str], dict[str, float]]

    def cell(self, flare_class: str) -> Any:
        """Return the forecast table's row for a class in the main window."""
        return self.windows[self.main_window][flare_class]

    def change(self, flare_class: str) -> int | None:
        """Return the percentage points gained since yesterday, or None if there was no forecast then."""
        before = self.before.get(flare_class)
        if before is None or pd.isna(before):
            return None
        return round(100 * self.cell(flare_class).probability) - round(100 * before)

    @property
    def alerts(self) -> bool:
        """Whether any class from M up alerts in the main window."""
        return any(cell.alert for name, cell in self.windows[self.main_window].items() if name[0] != "C")

    @property
    def is_due(self) -> bool:
        """Whether the region is due to return from the far side."""
        return pd.notna(self.row.due_time)

    @property
    def caveats(self) -> list[str]:
        """The meanings of the flags."""
        return words.caveats(self.row.flags)

    @property
    def place(self) -> str:
        """The region's position, such as "S20W09", or the day on which it is due."""
        if self.is_due:
            return words.day(self.row.due_time)
        return location(self.row.latitude, self.row.longitude)

    @property
    def spots(self) -> str:
        """The McIntosh and the magnetic class."""
        return f"{words.mcintosh(self.row.spot_class)} {words.magnetic(self.row.mag_class)}".strip()

    @property
    def remarks(self) -> list[str]:
        """What the region's row of the table must say beside its name."""
        remarks = [self.row.limb] if self.row.limb else []
        if self.row.may_be:
            remarks.append(f"may be {self.row.may_be}")
        return remarks

    @property
    def facts(self) -> list[str]:
        """What the region's panel says beside its name."""
        row = self.row
        facts = [f"Due at the east limb on {self.place}" if self.is_due else self.place, row.limb, self.spots]
        if pd.notna(row.area):
            facts.append(f"area {row.area:,.0f} millionths of a hemisphere")
        previous = getattr(row, "previous_ar", None)
        if pd.notna(previous) and not self.is_due:
            facts.append(f"AR {previous} a rotation ago")
        return list(filter(None, facts))

    @property
    def keyword_source(self) -> str:
        """A sentence on whose magnetic field the keywords measure, or "" if that goes without saying."""
        row = self.row
        if row.shares_with:
            return f"The keywords are those of HARP {row.harpnum}, and are shared with {row.shares_with}."
        if row.may_be:
            return (
                f"This HARP has no NOAA number. It may be {row.may_be}, which is listed near the same place."
            )
        return (
            f"The keywords are those of HARP {row.harpnum}." if row.noaa_ars and pd.notna(row.harpnum) else ""
        )
