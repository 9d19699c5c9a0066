"""What one run found."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from heliaster.core.plotting import Panels
from heliaster.cycle import DailyForecast, Forecast
from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.forecasting.display import main_rows
from heliaster.flares.live import Nowcast, forecast_times
from heliaster.outlook.comparison import blackouts, by_day
from heliaster.outlook.disc import plot_disc
from heliaster.outlook.scoring import Record
from heliaster.outlook.skill import running_skill, skill_notes
from heliaster.outlook.sources import FLARE_INPUTS
from heliaster.outlook.storms import ejection_caution
from heliaster.outlook.yesterday import Yesterday, changes, yesterday
from heliaster.reports.flare_forecast.regions import (
    describe_regions,
    is_spotless,
    past_chances,
    regions_just_set,
    regions_without_data,
)
from heliaster.tables import iso

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The Sun is called quiet below this chance of an M flare.
_QUIET = 0.05


@dataclass(frozen=True)
class Outlook:
    """An outlook, ready to `publish`.

    Attributes
    ----------
    kind : "live", "replay" or "simulated".
    nowcast : the flare forecast with its inputs.
    daily : F10.7 and Ap for the coming days, or None if their record is too old to reach today.
    days : the table of `flares.forecast(days=3)`, or None without fresh data or a model that forecasts days.
    at_midnight : our forecasts for today and the next two days, made from what was known at 00:00. See
        `comparison.at_midnight`.
    others : what SWPC and other forecasters have issued. See `issued.forecasts_of_others`.
    record : what the log says of the days that have closed, or None if the log failed.
    logged_yesterday : the forecast that was issued about a day ago, if the log has one.
    sources : for each kind of data, its `origin`, the time of its `newest` part, any `problem`, and whether
        it is `needed` or only adds to the page.
    xrays : the last week's GOES flux, as from `surroundings.read_xrays`.
    picture : a JPEG of the Sun that ends at its limb, if SDO has a fresh one.
    """

    kind: str
    nowcast: Nowcast
    cycle: Forecast
    daily: DailyForecast | None
    days: pd.DataFrame | None
    at_midnight: pd.DataFrame
    others: pd.DataFrame
    record: Record | None
    logged_yesterday: pd.DataFrame | None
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

    @property
    def beside_swpc(self) -> pd.DataFrame:
        """Our forecast for the present UTC day as of 00:00, with SWPC's chance in `swpc`."""
        return self.at_midnight[self.at_midnight["day"] == 1].drop(columns="day").reset_index(drop=True)

    @cached_property
    def by_day(self) -> pd.DataFrame:
        """Every forecaster's chances for today and the coming UTC days. See `comparison.by_day`."""
        return by_day(self.at_midnight, self.days, self.others, self.at)

    @cached_property
    def blackouts(self) -> pd.DataFrame:
        """Every forecaster's chances of radio blackouts on those days. See `comparison.blackouts`."""
        return blackouts(self.by_day)

    @property
    def yesterday(self) -> Yesterday:
        """The time of the forecast that `changes` compares with, and whether it was really issued."""
        return yesterday(self.logged_yesterday, self.at)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Each chance beside yesterday's. See `yesterday.changes`."""
        return changes(self.flares, self.logged_yesterday, self.history)

    @cached_property
    def spotless(self) -> bool:
        """Whether the region summary in force lists no sunspots."""
        return is_spotless(self.nowcast)

    @cached_property
    def quiet(self) -> bool:
        """Whether the full disk's chance of an M flare is under 5%, and nothing alerts for one."""
        if self.flares is None:
            return False
        rows = main_rows(self.flares)
        is_low = is_full_disk(rows) & (rows["probability"] < _QUIET)
        return bool(is_low.any() and not rows["alert"].any())

    @cached_property
    def ejection_caution(self) -> str:
        """Why Ap and storms may far exceed their forecast, or "". See `storms.ejection_caution`."""
        return ejection_caution(self.nowcast.inputs.flares, self.at)

    @cached_property
    def problems(self) -> dict[str, str]:
        """What is needed but missing or out of date, and why."""
        return {row.Index: row.problem for row in self.sources.itertuples() if row.problem and row.needed}

    @property
    def lacking(self) -> list[str]:
        """The inputs of the flare forecast that are among the `problems`."""
        return [name for name in FLARE_INPUTS if name in self.problems]

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The forecast regions by risk. See `regions.describe_regions`."""
        return describe_regions(self.nowcast)

    @cached_property
    def without_data(self) -> pd.DataFrame:
        """The regions on the disc that have no forecast. See `regions.regions_without_data`."""
        return regions_without_data(self.nowcast)

    @cached_property
    def just_set(self) -> pd.DataFrame:
        """The regions that have just gone over the west limb. See `regions.regions_just_set`."""
        shown = pd.concat([self.regions["noaa_ars"], self.without_data["noaa_ars"]]).astype("str")
        return regions_just_set(self.nowcast, shown)

    @cached_property
    def history(self) -> pd.DataFrame:
        """The last week's probabilities. See `regions.past_chances`."""
        model = self.nowcast.model
        return past_chances(
            self.nowcast,
            lambda inputs, times, targets: forecast_times(inputs, times, model, targets, drivers=False),
        )

    @cached_property
    def settled(self) -> pd.DataFrame | None:
        """The logged cases whose outcome is known, or None if the log failed. See `scoring.Record.settled`."""
        return None if self.record is None else self.record.settled()

    @cached_property
    def skill(self) -> pd.DataFrame:
        """How our forecasts and others' have done so far. See `skill.running_skill`."""
        return running_skill(self.settled)

    @cached_property
    def skill_notes(self) -> list[str]:
        """Sentences on the days that `skill` rests on, and on those that it leaves out."""
        return skill_notes(self.record, self.at)

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw the solar disc with the regions coloured by risk."""
        return plot_disc(self.regions, self.at, ax)
