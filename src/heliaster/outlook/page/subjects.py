"""All that was forecast for the full disk or one region, gathered from the outlook's tables."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from heliaster.flares.forecasting.display import region_names
from heliaster.outlook.page import words
from heliaster.outlook.regions import location
from heliaster.outlook.result import Outlook

MOST_HISTORIES = 40
"""Further regions have a row in the table and no charts, which keeps the page small."""

_DAY = pd.Timedelta(days=1)


@dataclass
class Subject:
    """The full disk or a region.

    Attributes
    ----------
    row : its row of `Outlook.regions`, or the full disk's of the forecast table.
    anchor : the id of its history on the page, or "" if it has none.
    cells : its rows of the forecast table, by class and horizon.
    chances : its probabilities of the last week, with issue times as rows and classes as columns.
    swpc, at_midnight : SWPC's and our probability of each class for the UTC day.
    """

    name: str
    row: Any
    anchor: str
    cells: dict[tuple[str, int], Any]
    chances: pd.DataFrame
    swpc: dict[str, float]
    at_midnight: dict[str, float]

    def cell(self, flare_class: str) -> Any:
        return self.cells[flare_class, self.row.horizon_h]

    def change(self, flare_class: str) -> int | None:
        """Return the percentage points gained in a day, or None if it had no forecast then."""
        before = self.chances[flare_class].get(self.row.issue_time - _DAY, np.nan)
        return (
            None
            if np.isnan(before)
            else round(100 * self.cell(flare_class).probability) - round(100 * before)
        )

    @property
    def caveats(self) -> list[str]:
        return words.caveats(self.row.flags)

    @property
    def position(self) -> str:
        return location(self.row.latitude, self.row.longitude)

    @property
    def facts(self) -> list[str]:
        row = self.row
        place = (
            self.position if pd.isna(row.due_time) else f"Due at the east limb on {words.day(row.due_time)}"
        )
        facts = [place, f"{words.mcintosh(row.spot_class)} {words.magnetic(row.mag_class)}".strip()]
        if pd.notna(row.area):
            facts.append(f"area {row.area:,.0f} millionths of a hemisphere")
        if pd.notna(previous := getattr(row, "previous_ar", None)) and pd.isna(row.due_time):
            facts.append(f"AR {previous} a rotation ago")
        if row.noaa_ars and pd.notna(row.harpnum):
            facts.append(f"keywords of HARP {row.harpnum}")
        return list(filter(None, facts))


def subjects(outlook: Outlook, rows: list[Any], classes: list[str]) -> list[Subject]:
    """Return a subject for each of the `rows`, which name their `region`."""
    assert outlook.flares is not None
    cells: dict[str, dict[tuple[str, int], Any]] = defaultdict(dict)
    for cell in outlook.flares.assign(region=region_names).itertuples():
        cells[cell.region].setdefault((cell.flare_class, cell.horizon_h), cell)
    pairs = defaultdict(list)
    for pair in outlook.beside_swpc.dropna(subset="swpc").assign(region=region_names).itertuples():
        pairs[pair.region].append(pair)
    chances = outlook.history.reindex(columns=pd.MultiIndex.from_product([list(cells), classes]))
    found: list[Subject] = []
    for row in rows:
        name, anchor = row.region, "region-" + re.sub(r"\W+", "-", row.region.replace("AR ", ""))
        # Two HARPs can carry the same numbers.
        if len(found) >= MOST_HISTORIES or any(anchor == other.anchor for other in found):
            anchor = ""
        swpc = {pair.flare_class: pair.swpc for pair in pairs[name]}
        ours = {pair.flare_class: pair.probability for pair in pairs[name]}
        found.append(Subject(name, row, anchor, cells[name], chances[name], swpc, ours))
    return found
