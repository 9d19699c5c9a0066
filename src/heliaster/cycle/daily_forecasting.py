"""The daily forecast of F10.7, Ap and geomagnetic storms for the next 45 days, and its hindcasts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import Panels
from heliaster.cycle import plots
from heliaster.cycle.fans import INDICES, Fan, daily_fan
from heliaster.cycle.futures.next_days import NextDays, next_days
from heliaster.cycle.io import sources
from heliaster.cycle.io.columns import COLUMNS
from heliaster.cycle.io.space_weather import SpaceWeatherSource
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.origins import Origins, iso_days
from heliaster.cycle.space_weather import DAY, SpaceWeather, without_bursts
from heliaster.cycle.uncertainty import band_columns
from heliaster.errors import StaleDataWarning, warn
from heliaster.tables import ColumnChoices, PerFile, TimeLike, describe, reading_choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAD_GROUPS = ((1, 3), (4, 7), (8, 27), (28, 45))
_INDICES = ("f107_obs", "ap")
_USUAL_DELAY_DAYS = 3


@dataclass(frozen=True)
class DailyForecast:
    """A 45-day forecast of F10.7, Ap and the chance of a geomagnetic storm, or a hindcast of many such forecasts.

    Each day has an expected value and a 90% band for that single day's value. Both describe the distribution from
    which `ensemble` draws its members.

    Attributes
    ----------
    table
        One row for each origin (`as_of`, the last observed day) and forecast `date`; `lead` is the days between
        them. `f107_obs`, `f107_adj` and `ap` are expected values, and the suffixes `_p05` and `_p95` give their
        bands. `f107_obs_center81` is the expected centred 81-day mean. Fluxes are in sfu. `chance_g1` and
        `chance_g3` are the probabilities that Kp reaches 5- and 7-. `past` marks the days before `today`.
    space_weather
        The observed record. In a hindcast it includes the later days against which the forecasts are scored.
    today
        The day on which the forecast was made, or None for a forecast from a past day.
    """

    table: pd.DataFrame
    space_weather: SpaceWeather
    today: pd.Timestamp | None

    def __repr__(self) -> str:
        first, last = self.table["as_of"].iloc[[0, -1]]
        origins = first if first == last else f"{first} to {last}"
        return f"<DailyForecast of {DAYS} days as of {origins}>"

    @property
    def as_of(self) -> pd.Timestamp:
        """The last observed day that the latest forecast in `table` used."""
        return pd.Timestamp(self.table["as_of"].iloc[-1])

    @property
    def source(self) -> str:
        """A phrase that names the source of the observations and their last day."""
        return f"F10.7 and Ap to {self.as_of.date()} from {self.space_weather.source}"

    @property
    def staleness(self) -> str:
        """A warning sentence if the observations end over three days before `today`, and otherwise ""."""
        return staleness(self.as_of, self.today)

    def verified(self) -> pd.DataFrame:
        """Return the forecasts for days that have since been observed, with the observations beside them.

        Returns
        -------
        pandas.DataFrame
            Those rows of `table`, with the added columns `f107_obs_observed` (sfu, radio bursts removed) and
            `ap_observed`.

        Examples
        --------
        >>> float(daily(as_of="2024-05-10", offline=True).verified()["ap_observed"].iloc[0])
        271.0
        """
        days = self.space_weather.observed
        outcomes = pd.DataFrame(
            {"f107_obs_observed": without_bursts(days["f107_obs"].to_numpy()), "ap_observed": days["ap"]}
        )
        return self.table.join(outcomes.set_axis(iso_days(days.index)), on="date", how="inner")

    def scores(self) -> pd.DataFrame:
        """Score the F10.7 and Ap forecasts against the observations, 1-3, 4-7, 8-27 and 28-45 days ahead.

        Returns
        -------
        pandas.DataFrame
            One row for each `index` and range of `days_ahead`. `cases` counts the forecasts scored, `rmse` is
            their root-mean-square error, and `coverage` is the fraction of observations inside the 90% band.

        Examples
        --------
        >>> daily(start="2024-01-01", end="2024-12-31", offline=True).scores().columns.tolist()
        ['index', 'days_ahead', 'cases', 'rmse', 'coverage']
        """
        verified = self.verified()
        scores = []
        for name in _INDICES:
            for first, last in LEAD_GROUPS:
                rows = verified[verified["lead"].between(first, last)].dropna(
                    subset=[name, f"{name}_observed"]
                )
                if rows.empty:
                    continue
                observed = rows[f"{name}_observed"]
                rmse = np.sqrt(((rows[name] - observed) ** 2).mean())
                coverage = observed.between(rows[f"{name}_p05"], rows[f"{name}_p95"]).mean()
                scores.append((name, f"{first} to {last}", len(rows), rmse, coverage))
        return pd.DataFrame(scores, columns=["index", "days_ahead", "cases", "rmse", "coverage"])

    def latest(self) -> pd.DataFrame:
        """Return the 45 rows of `table` that were forecast from the latest origin.

        Examples
        --------
        >>> daily(start="2024-01-01", end="2024-01-08", offline=True).latest()["date"][0]
        '2024-01-09'
        """
        return self.table.iloc[-DAYS:].reset_index(drop=True)

    def fans(self) -> list[Fan]:
        """Return the data for the fan charts of F10.7 and Ap: the recent observations and the latest forecast.

        Examples
        --------
        >>> [fan.quantity.label for fan in daily(as_of="2024-07-31", offline=True).fans()]
        ['F10.7 (sfu)', 'Ap (units of 2 nT)']
        """
        return [daily_fan(index, self.space_weather.daily, self.latest(), self.today) for index in INDICES]

    def plot(self, ax: Panels = None) -> "Figure":
        """Plot F10.7 and Ap for the last 81 observed days, followed by the latest forecast and its 90% band.

        Parameters
        ----------
        ax
            Two Matplotlib axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the two panels.

        Examples
        --------
        >>> daily(as_of="2024-07-31", offline=True).plot().savefig("days.png")
        """
        return plots.days(self.fans(), ax)


def daily(
    space_weather: SpaceWeatherSource | None = None,
    *,
    as_of: TimeLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    every: str | int | None = None,
    offline: bool = False,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> DailyForecast:
    """Forecast F10.7, Ap and the chance of a geomagnetic storm for each of the next 45 days, with 90% bands.

    Parameters
    ----------
    space_weather
        Daily F10.7 and Ap, as a file or table that `read_space_weather` reads. The record bundled with Heliaster
        supplies any earlier days. By default CelesTrak's record is downloaded; if that fails, the cached or
        bundled record is used.
    as_of
        The last observed day to use. A month means its last day. The default is the last day of the record.
    start, end
        The first and last origin of a hindcast, in place of `as_of`. An origin is the last observed day that a
        forecast uses. By default `end` is the last day of the record.
    every
        The days between the origins of a hindcast, such as 1 or "14d". The default is 7.
    offline
        If True, nothing is downloaded.
    columns
        The names of your table's columns where they are not recognised, such as {"f107_obs": "flux"}.
    timezone, time_format
        The time zone and the format of your table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Returns
    -------
    DailyForecast
        The forecast, whose `table` has 45 rows for each origin.

    Examples
    --------
    >>> daily(as_of="2024-07-31", offline=True).table[["date", "ap"]].shape
    (45, 2)
    """
    requested = Origins.parse(as_of, start, end, every, usual_step=7)
    with reading_choices(columns, timezone, time_format) as choices:
        weather, problem = sources.known_days(space_weather, offline, requested.last, choices)
    today = sources.today() if requested.is_the_present else None
    result = forecast_from(weather, today, requested.within(weather))
    if result.as_of > weather.last_ap_day:
        warn(
            f"Ap is known only to {weather.last_ap_day.date()}, so forecasts from later days have only F10.7. "
            f"{sources.HOW_TO_GET_AP}"
        )
    for caveat in filter(None, [result.staleness, problem]):
        warn(caveat, StaleDataWarning)
    return result


def forecast_from(
    weather: SpaceWeather, today: pd.Timestamp | None, origins: pd.DatetimeIndex | None = None
) -> DailyForecast:
    """Make the 45-day forecast from each of `origins`, by default from the last day. `weather` must have no gaps."""
    if origins is None:
        origins = pd.DatetimeIndex([weather.last_day])
    leads = np.tile(np.arange(1, DAYS + 1), len(origins))
    # Formatting dates is slow, so each date is formatted once and shared by all the rows that need it.
    days = pd.date_range(origins[0], origins[-1] + DAYS * DAY)
    labels = pd.array(iso_days(days), dtype="str")
    as_of = days.get_indexer(origins).repeat(DAYS)
    keys = pd.DataFrame({"as_of": labels.take(as_of), "date": labels.take(as_of + leads), "lead": leads})
    values = pd.concat(map(_statistics, next_days(weather, origins)), ignore_index=True)
    is_past = today is not None and days[as_of + leads] < today
    table = keys.join(values).assign(past=is_past, source=weather.source)
    described = {**COLUMNS, "lead": ("d", "Days from as_of")}
    return DailyForecast(describe(table, described, model="daily ridge regression"), weather, today)


def _statistics(coming_days: NextDays) -> pd.DataFrame:
    """Return the daily forecast's means, bands and storm probabilities, with a row for each origin and lead."""
    means, percentiles = coming_days.means(), coming_days.percentiles([5, 95])
    columns: dict[str, np.ndarray] = {}
    for name in ("f107_obs", "ap", "f107_adj"):
        low, high = percentiles[name]
        columns |= band_columns(name, [low, means[name], high])
    columns["f107_obs_center81"] = means["f107_obs_center81"]
    rounded = {name: values.round(1) for name, values in columns.items()}
    chances = {name: values.round(3) for name, values in coming_days.storm_chances().items()}
    return pd.DataFrame({name: values.ravel() for name, values in (rounded | chances).items()})


def staleness(last_day: pd.Timestamp, today: pd.Timestamp | None) -> str:
    """Return a warning sentence if the daily observations end over three days before `today`, and otherwise ""."""
    if today is None or (age := (today - last_day).days) <= _USUAL_DELAY_DAYS:
        return ""
    return (
        f"F10.7 and Ap end on {last_day.date()}, {age:,} days ago. The values given for the days since "
        "then are forecasts, not observations."
    )
