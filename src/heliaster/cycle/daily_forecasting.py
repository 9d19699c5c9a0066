"""F10.7 and Ap for each of the next 45 days, from the present or from many past days."""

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
    """Each day's expected F10.7 and Ap, a 90% band for the day itself, and the chance of a storm.

    All are statistics of the futures that `ensemble` draws from.

    Attributes
    ----------
    table : `as_of`, `date` and `lead` in days; the means of `f107_obs`, `ap` and `f107_adj`, each with `_p05`
        and `_p95`; the mean of `f107_obs_center81`; and the storm chances `chance_g1` and `chance_g3`. Fluxes are
        in sfu. `past` marks the days that had ended by `today`.
    space_weather : the whole record, which holds a hindcast's outcomes.
    today : the day of issue, or None for a replay.
    """

    table: pd.DataFrame
    space_weather: SpaceWeather
    today: pd.Timestamp | None

    def __repr__(self) -> str:
        first, last = self.table["as_of"].iloc[[0, -1]]
        return f"<DailyForecast of {DAYS} days as of {first}{f' to {last}' * (first != last)}>"

    @property
    def as_of(self) -> pd.Timestamp:
        """The last day that the latest forecast saw."""
        return pd.Timestamp(self.table["as_of"].iloc[-1])

    @property
    def source(self) -> str:
        """Where the data came from and when it ends, in words."""
        return f"F10.7 and Ap to {self.as_of.date()} from {self.space_weather.source}"

    @property
    def staleness(self) -> str:
        """A sentence on the age of the observations, or "" if they are fresh."""
        return staleness(self.as_of, self.today)

    def verified(self) -> pd.DataFrame:
        """Return the rows whose outcome is known, with that in `f107_obs_observed` and `ap_observed`.

        >>> float(daily(as_of="2024-05-10", offline=True).verified()["ap_observed"].iloc[0])
        271.0
        """
        days = self.space_weather.observed
        outcomes = pd.DataFrame(
            {"f107_obs_observed": without_bursts(days["f107_obs"].to_numpy()), "ap_observed": days["ap"]}
        )
        return self.table.join(outcomes.set_axis(iso_days(days.index)), on="date", how="inner")

    def scores(self) -> pd.DataFrame:
        """Return the RMSE and the band's coverage of each index, by groups of leads.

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
        """Return the 45 rows of `table` that belong to the latest forecast.

        >>> daily(start="2024-01-01", end="2024-01-08", offline=True).latest()["date"][0]
        '2024-01-09'
        """
        return self.table.iloc[-DAYS:].reset_index(drop=True)

    def fans(self) -> list[Fan]:
        """Return what `plot` and the page draw of F10.7 and of Ap: the observed days and the latest forecast.

        >>> [fan.quantity.label for fan in daily(as_of="2024-07-31", offline=True).fans()]
        ['F10.7 (sfu)', 'Ap (units of 2 nT)']
        """
        return [daily_fan(index, self.space_weather.daily, self.latest(), self.today) for index in INDICES]

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw the last three rotations and the latest forecast, in two panels.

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
    """Forecast F10.7, Ap and the chance of a storm for each of the next 45 days, with 90% bands.

    Parameters
    ----------
    space_weather : anything that `read_space_weather` reads. The bundled days stand before a short file. By
        default CelesTrak's days, failing that the cached or the bundled ones.
    as_of : the last day to use, or a month for its last day. By default the record's last.
    start, end, every : instead of `as_of`, hindcast from `start` and every so many days, by default 7, up to
        `end`, each time from only what was known then.
    offline : ask no archive.
    columns : your own column for a role, such as {"f107_obs": "flux"}.
    timezone, time_format : the zone and the spelling of a table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Examples
    --------
    >>> daily(as_of="2024-07-31", offline=True).table[["date", "ap"]].shape
    (45, 2)
    """
    wanted = Origins.parse(as_of, start, end, every, usual_step=7)
    with reading_choices(columns, timezone, time_format) as choices:
        weather, problem = sources.known_days(space_weather, offline, wanted.last, choices)
    today = sources.today() if wanted.is_the_present else None
    result = forecast_from(weather, today, wanted.within(weather))
    if result.as_of > weather.last_ap_day:
        warn(
            f"Ap is known only to {weather.last_ap_day.date()}, so later forecasts have none. {sources.FOR_AP}"
        )
    for caveat in filter(None, [result.staleness, problem]):
        warn(caveat, StaleDataWarning)
    return result


def forecast_from(
    weather: SpaceWeather, today: pd.Timestamp | None, origins: pd.DatetimeIndex | None = None
) -> DailyForecast:
    """Forecast from each of `origins`, or from the last day of a record that has no gaps."""
    if origins is None:
        origins = pd.DatetimeIndex([weather.last_day])
    leads = np.tile(np.arange(1, DAYS + 1), len(origins))
    # Each day is spelt once, however many forecasts speak of it.
    days = pd.date_range(origins[0], origins[-1] + DAYS * DAY)
    labels = pd.array(iso_days(days), dtype="str")
    as_of = days.get_indexer(origins).repeat(DAYS)
    keys = pd.DataFrame({"as_of": labels.take(as_of), "date": labels.take(as_of + leads), "lead": leads})
    values = pd.concat(map(_statistics, next_days(weather, origins)), ignore_index=True)
    table = keys.join(values).assign(
        past=today is not None and days[as_of + leads] < today, source=weather.source
    )
    described = {**COLUMNS, "lead": ("d", "Days from as_of")}
    return DailyForecast(describe(table, described, model="daily ridge regression"), weather, today)


def _statistics(near: NextDays) -> pd.DataFrame:
    """Return the columns of values, with a row for each origin and lead."""
    means, percentiles = near.means(), near.percentiles([5, 95])
    columns: dict[str, np.ndarray] = {}
    for name in ("f107_obs", "ap", "f107_adj"):
        low, high = percentiles[name]
        columns |= band_columns(name, [low, means[name], high])
    columns["f107_obs_center81"] = means["f107_obs_center81"]
    rounded = {name: values.round(1) for name, values in columns.items()}
    chances = {name: values.round(3) for name, values in near.storm_chances().items()}
    return pd.DataFrame({name: values.ravel() for name, values in (rounded | chances).items()})


def staleness(last_day: pd.Timestamp, today: pd.Timestamp | None) -> str:
    """Say how old the daily observations are, if they are older than an archive's usually are."""
    if today is None or (age := (today - last_day).days) <= _USUAL_DELAY_DAYS:
        return ""
    return (
        f"F10.7 and Ap end on {last_day.date()}, {age:,} days ago. The values for the days since are estimates "
        "of the past, not observations."
    )
