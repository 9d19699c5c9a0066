"""What one run found."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from heliaster.core.plotting import Panels
from heliaster.cycle import DailyForecast, Forecast
from heliaster.flares.live import Nowcast
from heliaster.outlook.disc import plot_disc
from heliaster.outlook.regions import describe_regions, past_chances, regions_without_data
from heliaster.outlook.skill import running_skill
from heliaster.tables import iso

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Outlook:
    """An outlook, ready to `publish`.

    Attributes
    ----------
    kind : "live", "replay" or "simulated".
    nowcast : the flare forecast with its inputs.
    daily : F10.7 and Ap for the coming days, or None if their record is too old to reach today.
    beside_swpc : our forecast and SWPC's for the same UTC day. See `comparison.beside_swpc`.
    settled : the logged days that have closed, with what `happened`, or None if the log failed.
    sources : for each kind of data, its `origin`, the time of its `newest` part, any `problem`, and whether
        it is `needed` or only adds to the page.
    xrays : the last week's GOES flux, as from `surroundings.read_xrays`.
    picture : a JPEG of the Sun that ends at its limb, if SDO has a fresh one.
    """

    kind: str
    nowcast: Nowcast
    cycle: Forecast
    daily: DailyForecast | None
    beside_swpc: pd.DataFrame
    settled: pd.DataFrame | None
    sources: pd.DataFrame
    xrays: pd.DataFrame | None = None
    picture: bytes | None = None

    def __repr__(self) -> str:
        counts = f"{len(self.regions)} regions, {len(self.problems)} problems"
        return f"<Outlook ({self.kind}) of {iso(self.at)}: {counts}>"

    @property
    def at(self) -> pd.Timestamp:
        return self.nowcast.at

    @property
    def model(self) -> str:
        """The flare model's method, and what it learned from."""
        return self.nowcast.model.identity

    @property
    def flares(self) -> pd.DataFrame | None:
        """The table of `flares.forecast`, or None if no data of either kind is fresh."""
        return self.nowcast.table

    @cached_property
    def problems(self) -> dict[str, str]:
        """What is needed but missing or out of date, and why."""
        return {row.Index: row.problem for row in self.sources.itertuples() if row.problem and row.needed}

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The forecast regions by risk. See `regions.describe_regions`."""
        return describe_regions(self.nowcast)

    @cached_property
    def without_data(self) -> pd.DataFrame:
        """The regions on the disc that have no forecast. See `regions.regions_without_data`."""
        return regions_without_data(self.nowcast)

    @cached_property
    def history(self) -> pd.DataFrame:
        """The last week's probabilities. See `regions.past_chances`."""
        return past_chances(self.nowcast)

    @cached_property
    def skill(self) -> pd.DataFrame:
        """How our forecasts and SWPC's have done so far. See `skill.running_skill`."""
        return running_skill(self.settled)

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw the solar disc with the regions coloured by risk."""
        return plot_disc(self.regions, self.at, ax)
