"""F10.7 and Ap for each of the next 45 days, from the present or from many past days."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import Panels
from heliaster.cycle import plots
from heliaster.cycle.io import sources
from heliaster.cycle.io.columns import COLUMNS
from heliaster.cycle.io.space_weather import SpaceWeatherSource
from heliaster.cycle.methods.daily.regression import FEWEST_DAYS, forecast_days
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.record import parse_last_day
from heliaster.cycle.space_weather import DAY, SpaceWeather, without_bursts
from heliaster.cycle.uncertainty import PERCENTILES, band_columns
from heliaster.errors import InputError, StaleDataWarning, warn
from heliaster.tables import ColumnChoices, PerFile, TimeLike, describe, parse_time, reading_choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAD_GROUPS = ((1, 3), (4, 7), (8, 27), (28, 45))
_INDICES = ("f107_obs", "ap")
_USUAL_DELAY_DAYS = 3


@dataclass(frozen=True)
class DailyForecast:
    """Each day's expected F10.7 and Ap, with a 90% band for the day itself.

    Attributes
    ----------
    table : `as_of`, `date`, `lead` in days, and `f107_obs` (sfu) and `ap`, each with `_p05` and `_p95`.
        `past` marks the days that had ended by `today`.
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
        return self.table.join(outcomes.set_axis(_spelt(days.index)), on="date", how="inner")

    def scores(self) -> pd.DataFrame:
        """Return the RMSE and the band's coverage of each index, by groups of leads.

        >>> daily(start="2024-01-01", end="2024-12-31", offline=True).scores().columns.tolist()
        ['index', 'days_ahead', 'cases', 'rmse', 'coverage']
        """
        rows, scores = self.verified(), []
        for name in _INDICES:
            for first, last in LEAD_GROUPS:
                if len(
                    own := rows[rows["lead"].between(first, last)].dropna(subset=[name, f"{name}_observed"])
                ):
                    observed = own[f"{name}_observed"]
                    rmse = np.sqrt(((own[name] - observed) ** 2).mean())
                    coverage = observed.between(own[f"{name}_p05"], own[f"{name}_p95"]).mean()
                    scores.append((name, f"{first} to {last}", len(own), rmse, coverage))
        return pd.DataFrame(scores, columns=["index", "days_ahead", "cases", "rmse", "coverage"])

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw the last three rotations and the latest forecast, in two panels.

        >>> daily(as_of="2024-07-31", offline=True).plot().savefig("days.png")
        """
        return plots.days(self.space_weather.daily, self.table.iloc[-DAYS:], self.today, ax)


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
    """Forecast observed F10.7 and Ap for each of the next 45 days, with 90% bands.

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
    if as_of is not None and (start is not None or end is not None):
        raise InputError("Give either `as_of=`, or `start=` and `end=`.")
    if end is not None and start is None:
        raise InputError("`end=` needs `start=`, the first origin.")
    if every is not None and start is None:
        raise InputError("`every=` needs `start=`, the first origin.")
    step = _days_between("7d" if every is None else every)
    last_day = None
    if as_of is not None:
        last_day = parse_last_day(as_of)
    elif end is not None:
        last_day = parse_last_day(end, "`end=`")
    with reading_choices(columns, timezone, time_format) as choices:
        weather, problem = sources.known_days(space_weather, offline, last_day, choices)
    if as_of is not None:
        result = forecast_from(weather, None, pd.DatetimeIndex([last_day]))
    elif start is not None:
        first = parse_time(start, "`start=`").normalize()
        last = last_day or weather.last_day
        if end is not None and last < first:
            raise InputError(f"`end=`, {last.date()}, comes before `start=`, {first.date()}. Swap them.")
        origins = pd.date_range(first, max(first, min(last, weather.last_day)), freq=step * DAY)
        result = forecast_from(weather, None, origins)
    else:
        result = forecast_from(weather, sources.today())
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
    days = weather.observed.index
    origins = days[-1:] if origins is None else origins
    if not days[FEWEST_DAYS] <= origins[0] <= days[-1]:
        raise InputError(
            f"{weather.source}: allows forecasts as of {days[FEWEST_DAYS].date()} to {days[-1].date()}, and "
            f"{origins[0].date()} is outside that. Choose a day within it, or give a newer file."
        )
    bands = forecast_days(weather, days.get_indexer(origins), PERCENTILES)
    as_of, leads = origins.repeat(DAYS), np.tile(np.arange(1, DAYS + 1), len(origins))
    dates = as_of + pd.to_timedelta(leads, "D")
    columns = {"as_of": _spelt(as_of), "date": _spelt(dates), "lead": leads}
    for name in _INDICES:
        columns |= band_columns(name, bands[name].reshape(len(PERCENTILES), -1).round(1))
    table = pd.DataFrame(columns).assign(past=today is not None and dates < today, source=weather.source)
    described = {**COLUMNS, "lead": ("d", "Days from as_of")}
    return DailyForecast(describe(table, described, model="daily ridge regression"), weather, today)


def staleness(last_day: pd.Timestamp, today: pd.Timestamp | None) -> str:
    """Say how old the daily observations are, if they are older than an archive's usually are."""
    if today is None or (age := (today - last_day).days) <= _USUAL_DELAY_DAYS:
        return ""
    return (
        f"F10.7 and Ap end on {last_day.date()}, {age:,} days ago. The values for the days since are estimates "
        "of the past, not observations."
    )


def _days_between(every: str | int) -> int:
    match = re.fullmatch(r"(?i)\s*0*([1-9]\d{0,4})\s*(d|days?|w|weeks?|h|hours?)?\s*", str(every))
    hours = int(match[1]) * {"d": 24, "w": 168, "h": 1}[(match[2] or "d")[0].lower()] if match else 1
    if hours % 24 or hours > 24 * 36_525:
        raise InputError(f"`every=` cannot be {every}. Give whole days, such as 1d or 7d.")
    return hours // 24


def _spelt(days: pd.Index) -> np.ndarray:
    return np.datetime_as_string(days.to_numpy(), "D")
