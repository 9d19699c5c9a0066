"""One forecast of the sunspot number, F10.7 and Ap."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike, write_text
from heliaster.core.plotting import Panels
from heliaster.cycle import plots
from heliaster.cycle.daily_forecasting import DailyForecast, forecast_from, staleness
from heliaster.cycle.futures import unsmoothed
from heliaster.cycle.futures.indices import FEWEST_INDEX_MONTHS, Futures, with_indices
from heliaster.cycle.futures.sunspots import MEMBERS, MOST_YEARS, next_turns, percentiles, sample_paths
from heliaster.cycle.io import cssi, msafe, sources
from heliaster.cycle.io.bundled import with_earlier_cycles
from heliaster.cycle.io.columns import COLUMNS
from heliaster.cycle.io.space_weather import SpaceWeatherSource
from heliaster.cycle.io.sunspots import SunspotSource
from heliaster.cycle.method import DEFAULT_METHOD, HORIZON, Forecaster, make_forecaster
from heliaster.cycle.record import SMOOTHING_LAG, MonthLike, Record, last_whole_month, parse_last_day
from heliaster.cycle.space_weather import DAY, SpaceWeather
from heliaster.cycle.uncertainty import band_columns, banded_forecasts
from heliaster.errors import InputError, StaleDataWarning, warn
from heliaster.tables import ColumnChoices, PerFile, TimeLike, describe, parse_time, reading_choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SEED = 0


@dataclass(frozen=True)
class Forecast:
    """Where the cycle is going. Values and bands are those of the 13-month smoothed quantity.

    Attributes
    ----------
    record : the sunspot numbers that the forecast saw.
    space_weather : the F10.7 and Ap that it saw, or None where too few are known.
    turns : the next minimum and maximum, with the median and 90% range of `month` and `ssn`.
    futures : the sampled paths that every percentile comes from.
    today : the day of issue, or None for a forecast as of a past month.
    """

    record: Record
    space_weather: SpaceWeather | None
    method: str
    turns: pd.DataFrame
    futures: Futures
    today: pd.Timestamp | None

    def __repr__(self) -> str:
        return f"<Forecast by {self.method} as of {self.as_of}, to {self.futures.months[-1]}>"

    @property
    def as_of(self) -> pd.Period:
        return self.record.as_of

    @property
    def source(self) -> str:
        """Where the data came from and when it ends, in words."""
        text = f"sunspot numbers to {self.as_of} from {self.record.source}"
        if self.space_weather is None:
            return text
        last_day, source = self.space_weather.last_day.date(), self.space_weather.source
        if source == self.record.source:
            return f"sunspot numbers to {self.as_of}, and F10.7 and Ap to {last_day}, from {source}"
        return f"{text}; F10.7 and Ap to {last_day} from {source}"

    @property
    def staleness(self) -> str:
        """A sentence on the age of the record, or "" if it is fresh or the forecast is a replay."""
        if self.today is None:
            return ""
        if (age := self.today.to_period("M").ordinal - self.as_of.ordinal - 1) > 1:
            return (
                f"The record ends in {self.as_of}, {age} months ago. The values for the months since are "
                "estimates of the past, not observations."
            )
        if self.space_weather and self.space_weather.last_day < self.as_of.start_time:
            return staleness(self.space_weather.last_day, self.today)
        return ""

    @cached_property
    def daily(self) -> DailyForecast:
        """The forecast of F10.7 and Ap for the 45 days after the last observed one."""
        return forecast_from(self.require_indices(), self.today)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a month from `as_of` - 5, with `ssn`, `f107_obs` and `ap`, each with `_p05` and `_p95`.

        F10.7 is in sfu as observed, not adjusted to 1 AU. `basis` is "climatology" past the forecast's skill,
        and `past` marks the months that had ended when the forecast was made.
        """
        ahead = self._from(self.as_of - SMOOTHING_LAG + 1)
        columns = {"as_of": str(self.as_of), "month": ahead.months.astype("str")}
        for name, paths in ahead.paths.items():
            columns |= band_columns(name, percentiles(paths).round(1))
        table = pd.DataFrame(columns).assign(
            basis=self._basis(ahead.months), smoothing="13-month", method=self.method, source=self.source
        )
        present = self.as_of + 1 if self.today is None else self.today.to_period("M")
        return describe(table.assign(past=ahead.months < present), COLUMNS, model=self.method)

    def trajectories(self, count: int = 100) -> pd.DataFrame:
        """Return `count` equally likely futures for Monte Carlo work, one row for each `sample` and month.

        `ssn`, `f107_obs` and `ap` are smoothed. Their `_monthly` twins have the scatter of monthly means.

        >>> futures = forecast(as_of="2019-12", years=1, offline=True).trajectories(5)
        >>> futures.pivot(index="month", columns="sample", values="f107_obs_monthly").shape
        (12, 5)
        """
        if not 1 <= count < MEMBERS:
            raise InputError(f"{count} trajectories cannot be drawn. Ask for 1 to {MEMBERS - 1:,}.")
        ahead = self._from(self.as_of + 1)
        weather = self.space_weather
        history = self.record.monthly.to_frame("ssn")
        if weather is not None:
            history = weather.monthly.loc[: self.as_of].assign(ssn=self.record.monthly)
        monthly = unsmoothed.monthly_means(self._from(self.as_of), history, np.random.default_rng(_SEED))
        if weather is not None:
            unsmoothed.start_from_the_present(monthly, ahead.months, weather)
        values = ahead.paths | {f"{name}_monthly": paths for name, paths in monthly.items()}
        rows = pd.MultiIndex.from_product(
            [[str(self.as_of)], range(count), ahead.months.astype("str")], names=["as_of", "sample", "month"]
        )
        frame = pd.DataFrame({name: paths[:count].ravel().round(1) for name, paths in values.items()}, rows)
        frame = frame.reset_index().assign(
            basis=np.tile(self._basis(ahead.months), count), source=self.source
        )
        return describe(frame, COLUMNS, model=self.method)

    def write_msafe(self, path: PathLike) -> None:
        """Write F10.7 and Ap at the 95th, 50th and 5th percentile, in the layout of NASA's MSAFE files.

        >>> forecast(as_of="2019-12", offline=True).write_msafe("msafe.txt")
        """
        self.require_indices()
        write_text(path, msafe.text(self.table, self._notes()))

    def write_cssi(self, path: PathLike, percentile: float = 50) -> None:
        """Write the observed days, then predicted days and months, in CelesTrak's CSSI layout.

        Single days stay below the predictions `percentile` times in a hundred. 50 gives the expected values.

        >>> forecast(as_of="2019-12", offline=True).write_cssi("cssi.txt", percentile=95)
        """
        if not 1 <= percentile <= 99:
            raise InputError(f"There is no forecast at percentile {percentile:g}. Choose from 1 to 99.")
        weather = self.require_indices()
        predicted = unsmoothed.predicted_days(self.futures, weather, percentile, np.random.default_rng(_SEED))
        meaning = (
            "expected values" if percentile == 50 else f"percentile {percentile:g} of a single day's value"
        )
        notes = [*self._notes(), f"Predictions of F10.7 and Ap are {meaning}."]
        if old := staleness(weather.last_day, self.today):
            notes.append(f"{old} Their rows have Q = 3.")
            if not self.staleness:
                warn(old, StaleDataWarning)
        write_text(path, cssi.text(weather, predicted, self.today if old else None, notes))

    def require_indices(self) -> SpaceWeather:
        """Return the observed F10.7 and Ap, or refuse a forecast that has none."""
        if self.space_weather is None:
            raise InputError(_too_few_indices(self.record))
        return self.space_weather

    def plot(self, noaa: pd.Series | None = None, ax: Panels = None) -> "Figure":
        """Draw the last cycles and the fan of the forecast, with NOAA's curve if it is given.

        >>> forecast(as_of="2019-12", offline=True).plot().savefig("cycle.png")
        """
        return plots.fan(self.record, self.table, self.turns, noaa, self.today, ax)

    def _from(self, month: pd.Period) -> Futures:
        return self.futures.between(month, self.futures.months[-1])

    @property
    def _last_skilful_month(self) -> pd.Period:
        return self.as_of - SMOOTHING_LAG + HORIZON

    def _basis(self, months: pd.PeriodIndex) -> np.ndarray:
        return np.where(months <= self._last_skilful_month, "forecast", "climatology")

    def _notes(self) -> list[str]:
        return [
            *filter(None, [self.staleness]),
            f"Heliaster's {self.method} forecast as of {self.as_of}.",
            f"Values after {self._last_skilful_month} are climatology.",
            f"Source: {self.source}.",
        ]


def _too_few_indices(record: Record) -> str:
    return (
        f"F10.7 and Ap need {FEWEST_INDEX_MONTHS // 12} years of observations up to {record.as_of}, and theirs "
        "begin in 1957. Choose a later month, or give newer sunspot numbers."
    )


def forecast(
    sunspots: SunspotSource | None = None,
    *,
    space_weather: SpaceWeatherSource | None = None,
    as_of: MonthLike | None = None,
    at: TimeLike | None = None,
    method: str | Forecaster = DEFAULT_METHOD,
    years: int = 10,
    offline: bool = False,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Forecast:
    """Forecast the smoothed sunspot number, F10.7 and Ap, with 90% bands.

    Parameters
    ----------
    sunspots : anything that `read_sunspots` reads. By default the archives' record, failing that the cached
        or the bundled one.
    space_weather : anything that `read_space_weather` reads. By default the `sunspots` file if it has F10.7 and
        Ap, else the bundled days, or the archive's if there is no `sunspots` either.
    as_of : the last month or day to use. By default the last of either input.
    at : instead, the time of issue. No later day is used, and the record's age counts from it. By default now.
    years : how far past `as_of` to go, up to 100.
    offline : ask no archive.
    columns : your own column for a role in either table, such as {"ssn": "total"}.
    timezone, time_format : the zone and the spelling of a table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Examples
    --------
    >>> forecast("demo/cycle/sunspots.csv", as_of="2019-12")
    <Forecast by blend as of 2019-12, to 2029-12>
    """
    if not 1 <= years <= MOST_YEARS:
        raise InputError(f"A forecast cannot span {years} years. Choose from 1 to {MOST_YEARS}.")
    forecaster = make_forecaster(method)
    if as_of is not None and at is not None:
        raise InputError("Give either `as_of=` or `at=`, not both.")
    today = sources.today() if at is None else parse_time(at, "`at=`").normalize()
    last_day = None
    if as_of is not None:
        last_day = parse_last_day(as_of)
    elif at is not None:
        last_day = today - DAY
    with reading_choices(columns, timezone, time_format) as choices:
        record, weather, problem = sources.known_months(sunspots, space_weather, offline, last_day, choices)
    if as_of is not None:
        record = record.until(as_of)
    elif at is not None:
        record = record.until(min(record.as_of, last_whole_month(today - DAY)))

    (band,) = banded_forecasts(forecaster, record, weather, [len(record.monthly)])
    known, generator = with_earlier_cycles(record), np.random.default_rng(_SEED)
    paths = sample_paths(known.monthly.to_numpy(), band, 12 * years + SMOOTHING_LAG, generator)
    indices = weather if len(weather.observed) >= 365 * FEWEST_INDEX_MONTHS / 12 else None
    if indices:
        futures = with_indices(known.smoothed, paths, indices.monthly.loc[: record.as_of], generator)
    else:
        months = pd.period_range(known.smoothed.index[-1] + 1, periods=paths.shape[1])
        futures = Futures(months, {"ssn": paths})
        if space_weather is not None and weather.observed.empty:
            raise InputError(f"`space_weather=` has no effect, so leave it out. {_too_few_indices(record)}")
        if space_weather is not None:
            warn(f"Only the sunspot number is forecast. {_too_few_indices(record)}")
    futures = futures.between(futures.months[0], record.as_of + 12 * years)
    turns = next_turns(record.smoothed, paths)
    result = Forecast(record, indices, forecaster.name, turns, futures, today if as_of is None else None)
    for caveat in filter(None, [result.staleness, problem]):
        warn(caveat, StaleDataWarning)
    return result
