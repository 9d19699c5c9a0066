"""The `Outlook`, which holds the forecasts of one run."""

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
_QUIET_PROBABILITY = 0.05


@dataclass(frozen=True)
class Outlook:
    """The forecasts of flares, F10.7, Ap and the sunspot cycle for one issue time.

    `run` makes an outlook, and `publish` writes it as a web page with data files. All times are UTC.

    Attributes
    ----------
    kind : str
        "live" for a run on the archives' latest data, "replay" for a run on files or for a stated time,
        and "simulated" if the data or the model's training data was simulated.
    nowcast : Nowcast
        The flare forecast, with its model and its input data.
    cycle : cycle.Forecast
        The monthly forecast of the sunspot cycle.
    daily : cycle.DailyForecast or None
        The forecast of F10.7 and Ap for the coming days. None if their record is too old to forecast today.
    days : DataFrame or None
        The flare probabilities for each UTC day, as from `flares.forecast(days=3)`. None if no data is
        fresh, or if the model cannot forecast single days.
    at_midnight : DataFrame
        Heliaster's flare probabilities for today and the next two days, from the data known at 00:00.
        These are the forecasts that are scored.
    others : DataFrame
        The flare probabilities that SWPC and other forecasters have issued for whole UTC days.
    record : Record or None
        The logged forecasts and outcomes of the UTC days that have ended. None if the log could not be used.
    logged_yesterday : DataFrame or None
        The flare forecast that was issued about 24 hours earlier, if the log has such a forecast.
    sources : DataFrame
        A row for each kind of data: its `origin`, the time of its `newest` value, any `problem`, and
        whether the forecasts need the data (`needed`) or it only adds to the page.
    xrays : DataFrame or None
        The last week's GOES X-ray flux: `time`, and the 0.1-0.8 nm `flux` in W/m².
    picture : bytes or None
        SDO's white-light picture of the Sun as a JPEG, cropped at the limb. None if SDO has no recent picture.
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
        """The issue time, in UTC."""
        return self.nowcast.at

    @property
    def model(self) -> str:
        """A description of the flare model: its method and its training data."""
        return self.nowcast.model.identity

    @property
    def flares(self) -> pd.DataFrame | None:
        """The table of `flares.forecast`, or None if neither SHARP records nor region summaries are fresh."""
        return self.nowcast.table

    @property
    def beside_swpc(self) -> pd.DataFrame:
        """Heliaster's flare forecast for today as of 00:00, with SWPC's probability in the column `swpc`."""
        return self.at_midnight[self.at_midnight["day"] == 1].drop(columns="day").reset_index(drop=True)

    @cached_property
    def by_day(self) -> pd.DataFrame:
        """Every forecaster's latest flare probabilities for today and the coming UTC days.

        The columns are `region`, `date`, `forecaster`, `flare_class` and `probability`.
        """
        return by_day(self.at_midnight, self.days, self.others, self.at)

    @cached_property
    def blackouts(self) -> pd.DataFrame:
        """Every forecaster's probabilities of radio blackouts for today and the coming UTC days.

        The columns are `date`, `forecaster`, `level` (on NOAA's R scale) and `probability`.
        """
        return blackouts(self.by_day)

    @property
    def yesterday(self) -> Yesterday:
        """The issue time of yesterday's forecast, and whether that forecast was logged or is computed again."""
        return yesterday(self.logged_yesterday, self.at)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Today's flare probabilities beside yesterday's.

        The columns are `region`, `flare_class`, `probability` and `before`, which is NaN for a new region.
        """
        return changes(self.flares, self.logged_yesterday, self.history)

    @cached_property
    def spotless(self) -> bool:
        """Whether SWPC's current region summary lists no sunspots."""
        return is_spotless(self.nowcast)

    @cached_property
    def quiet(self) -> bool:
        """Whether the full disk's chance of an M flare is under 5%, with no alert for M flares anywhere."""
        if self.flares is None:
            return False
        rows = main_rows(self.flares)
        is_low = is_full_disk(rows) & (rows["probability"] < _QUIET_PROBABILITY)
        return bool(is_low.any() and not rows["alert"].any())

    @cached_property
    def ejection_caution(self) -> str:
        """A warning that a coronal mass ejection may raise Ap, or "" if there was no strong flare lately."""
        return ejection_caution(self.nowcast.inputs.flares, self.at)

    @cached_property
    def problems(self) -> dict[str, str]:
        """A sentence on each kind of data that the forecasts need and that is missing or out of date.

        The keys are the names of rows of `sources`, such as "SHARP records".
        """
        return {row.Index: row.problem for row in self.sources.itertuples() if row.problem and row.needed}

    @property
    def lacking(self) -> list[str]:
        """The names of the flare forecast's inputs that are missing or out of date."""
        return [name for name in FLARE_INPUTS if name in self.problems]

    @cached_property
    def regions(self) -> pd.DataFrame:
        """A row for each forecast region, likeliest to flare first.

        The columns include `region`, `probability`, and `latitude` and `longitude` in degrees.
        """
        return describe_regions(self.nowcast)

    @cached_property
    def without_data(self) -> pd.DataFrame:
        """The regions on the disk that have no usable data and so no forecast, each with the `reason`."""
        return regions_without_data(self.nowcast)

    @cached_property
    def just_set(self) -> pd.DataFrame:
        """The regions that have just rotated behind the west limb, and are no longer forecast."""
        shown = pd.concat([self.regions["noaa_ars"], self.without_data["noaa_ars"]]).astype("str")
        return regions_just_set(self.nowcast, shown)

    @cached_property
    def history(self) -> pd.DataFrame:
        """The last week's flare probabilities: a row for each time, and a column for each region and class."""
        model = self.nowcast.model
        return past_chances(
            self.nowcast,
            lambda inputs, times, targets: forecast_times(inputs, times, model, targets, drivers=False),
        )

    @cached_property
    def settled(self) -> pd.DataFrame | None:
        """The logged forecasts whose outcome is known, or None if the log could not be used."""
        return None if self.record is None else self.record.settled()

    @cached_property
    def skill(self) -> pd.DataFrame:
        """The Brier skill scores of the logged forecasts, beside other forecasters' scores on the same cases.

        There is a row for each other `forecaster`, `day` ahead, `scope` and `flare_class`. Heliaster's
        score is `bss` and the other forecaster's is `their_bss`. The 95% interval of `bss - their_bss`
        runs from `lead_low` to `lead_high`.
        """
        return running_skill(self.settled)

    @cached_property
    def skill_notes(self) -> list[str]:
        """Sentences that say which days `skill` covers, and why other days are left out."""
        return skill_notes(self.record, self.at)

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw the solar disk, with each region coloured by its flare probability.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
        """
        return plot_disc(self.regions, self.at, ax)
