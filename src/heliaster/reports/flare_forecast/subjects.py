"""`Subject`, which gathers all the forecasts for the full disk or for one region, for the templates."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from heliaster.flares.forecasting.display import location
from heliaster.reports.flare_forecast import words


@dataclass
class Subject:
    """The full disk or one region, with all its forecasts.

    Attributes
    ----------
    name : str
        A name such as "AR 13664" or "Full disk".
    row : namedtuple
        The region's row of `describe_regions`, or the full disk's forecast row for the main class and window.
    anchor : str
        The HTML id of the region's panel, or "" if the region has no panel.
    windows : dict
        The forecast table's rows, by the window's name, such as "24 hours", and then by flare class.
    main_window : str
        The name of the window by which the regions are ranked.
    history : DataFrame
        The last week's probabilities, with a row for each issue time and a column for each flare class.
    before : dict
        Yesterday's probability for each flare class. A class that was not forecast then is NaN or absent.
    by_day : dict
        The probability for each flare class, by UTC day and forecaster.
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
        """Return the forecast table's row for one flare class in the main window."""
        return self.windows[self.main_window][flare_class]

    def change(self, flare_class: str) -> int | None:
        """Return the rise in a class's probability since yesterday in percentage points, or None for a new region."""
        before = self.before.get(flare_class)
        if before is None or pd.isna(before):
            return None
        return round(100 * self.cell(flare_class).probability) - round(100 * before)

    @property
    def alerts(self) -> bool:
        """Whether there is an alert for M or X flares in the main window."""
        return any(cell.alert for name, cell in self.windows[self.main_window].items() if name[0] != "C")

    @property
    def is_due(self) -> bool:
        """Whether the region is due to return from the far side."""
        return pd.notna(self.row.due_time)

    @property
    def caveats(self) -> list[str]:
        """A sentence that explains each of the forecast's flags."""
        return words.caveats(self.row.flags)

    @property
    def place(self) -> str:
        """The region's position, such as "S20W09", or the day on which a far-side region is due at the east limb."""
        if self.is_due:
            return words.day(self.row.due_time)
        return location(self.row.latitude, self.row.longitude)

    @property
    def spots(self) -> str:
        """The region's McIntosh sunspot class and Mount Wilson magnetic class."""
        return f"{words.mcintosh(self.row.spot_class)} {words.magnetic(self.row.mag_class)}".strip()

    @property
    def remarks(self) -> list[str]:
        """Short cautions that the table shows beside the region's name, such as "at the west limb"."""
        remarks = [self.row.limb] if self.row.limb else []
        if self.row.may_be:
            remarks.append(f"may be {self.row.may_be}")
        return remarks

    @property
    def facts(self) -> list[str]:
        """The phrases in the heading of the region's panel: its position, sunspot classes, area and earlier
        number.
        """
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
        """A sentence that names the HARP whose SHARP keywords the panel shows, or "" if no sentence is needed."""
        row = self.row
        if row.shares_with:
            return f"The keywords are those of HARP {row.harpnum}, and are shared with {row.shares_with}."
        if row.may_be:
            return (
                f"This HARP has no NOAA number. It may be {row.may_be}, which is listed near the same place."
            )
        if row.noaa_ars and pd.notna(row.harpnum):
            return f"The keywords are those of HARP {row.harpnum}."
        return ""
