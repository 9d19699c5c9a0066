"""What one run found."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from heliaster import cycle
from heliaster.core.plotting import Panels
from heliaster.flares.live import Nowcast
from heliaster.outlook.disc import plot_disc
from heliaster.outlook.regions import describe_regions, regions_without_data
from heliaster.tables import iso

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHARP, FLARES, SUMMARIES = "SHARP records", "Flare list", "Region summaries"
SWPC, SUNSPOTS, LOG = "SWPC's forecasts", "Sunspot numbers", "Forecast log"


@dataclass(frozen=True)
class Outlook:
    """An outlook, ready to `publish`.

    Attributes
    ----------
    kind : "live", "replay" or "simulated".
    nowcast : the flare forecast with its inputs.
    beside_swpc : our forecast and SWPC's for the same UTC day. See `comparison.beside_swpc`.
    skill : how both have done so far. See `skill.running_skill`.
    sources : for each kind of data, its `origin`, the time of its `newest` part, and any `problem`.
    """

    kind: str
    nowcast: Nowcast
    cycle: cycle.Forecast
    beside_swpc: pd.DataFrame
    skill: pd.DataFrame
    sources: pd.DataFrame

    @property
    def at(self) -> pd.Timestamp:
        return self.nowcast.at

    @property
    def flares(self) -> pd.DataFrame | None:
        """The table of `flares.forecast`, or None if no data of either kind is fresh."""
        return self.nowcast.table

    @property
    def problems(self) -> dict[str, str]:
        """What is missing or out of date, and why."""
        return {name: problem for name, problem in self.sources["problem"].items() if problem}

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The forecast regions by risk. See `regions.describe_regions`."""
        return describe_regions(self.nowcast)

    @cached_property
    def without_data(self) -> pd.DataFrame:
        """The regions on the disc that have no forecast. See `regions.regions_without_data`."""
        return regions_without_data(self.nowcast)

    def __repr__(self) -> str:
        return f"<Outlook ({self.kind}) of {iso(self.at)}: {len(self.regions)} regions, {len(self.problems)} problems>"

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw the solar disc with the regions coloured by risk."""
        return plot_disc(self.regions, self.without_data, ax)
