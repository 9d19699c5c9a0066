"""One forecast of the sunspot number, F10.7 and Ap."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike, write_text
from heliaster.core.plotting import Panels
from heliaster.cycle import plots
from heliaster.cycle.daily_forecasting import DailyForecast, forecast_from, staleness
from heliaster.cycle.fans import sunspot_fan
from heliaster.cycle.futures import statistics
from heliaster.cycle.futures.indices import Futures, with_indices
from heliaster.cycle.futures.sunspots import MOST_YEARS, PATHS, next_turns, percentiles, sample_paths
from heliaster.cycle.io import cssi, msafe, sources
from heliaster.cycle.io.bundled import with_earlier_cycles
from heliaster.cycle.io.columns import COLUMNS
from heliaster.cycle.io.space_weather import SpaceWeatherSource
from heliaster.cycle.io.sunspots import SunspotSource
from heliaster.cycle.method import DEFAULT_METHOD, HORIZON, Forecaster, make_forecaster
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.record import SMOOTHING_LAG, MonthLike, Record, last_whole_month, parse_last_day
from heliaster.cycle.space_weather import DAY, SpaceWeather
from heliaster.cycle.uncertainty import band_columns, banded_forecasts
from heliaster.errors import InputError, StaleDataWarning, warn
from heliaster.tables import ColumnChoices, PerFile, TimeLike, describe, parse_time, reading_choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SEED = 0
# Smoothed means, 81-day means and borrowed years reach this far past the last month wanted.
_SPARE_MONTHS = 18


@dataclass(frozen=True)
class Forecast:
    """Where the cycle is going. Values and bands are those of the 13-month smoothed quantity.

    Attributes
    ----------
    record : the sunspot numbers that the forecast saw.
    space_weather : the F10.7 and Ap that it saw, or None where too few are known.
    turns : the next minimum and maximum, with the median and 90% range of `month` and `ssn`.
    band : the 5th, 50th and 95th percentile of the sunspot number as the method forecasts it, (3, 132).
    futures : the sampled paths that all other percentiles come from. They run a little past `last_month`.
    last_month : the end of the forecast.
    today : the day of issue, or None for a forecast as of a past month.
    """

    record: Record
    space_weather: SpaceWeather | None
    method: str
    turns: pd.DataFrame
    band: np.ndarray
    futures: Futures
    last_month: pd.Period
    today: pd.Timestamp | None

    def __repr__(self) -> str:
        return f"<Forecast by {self.method} as of {self.as_of}, to {self.last_month}>"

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
        bands = {name: percentiles(paths) for name, paths in ahead.paths.items()}
        bands["ssn"][:, :HORIZON] = self.band[:, : len(ahead.months)]
        for name, band in bands.items():
            columns |= band_columns(name, band.round(1))
        table = pd.DataFrame(columns).assign(
            basis=self._basis(ahead.months), smoothing="13-month", method=self.method, source=self.source
        )
        present = self.as_of + 1 if self.today is None else self.today.to_period("M")
        return describe(table.assign(past=ahead.months < present), COLUMNS, model=self.method)

    def trajectories(self, count: int = 100, seed: int = 0) -> pd.DataFrame:
        """Return `count` equally likely futures, with one row for each `sample` and month.

        They are the members that `ensemble` gives with the same `seed` and number of samples. `ssn_monthly`,
        `f107_obs_monthly` and `ap_monthly` are their monthly means, and `ssn`, `f107_obs` and `ap` the 13-month
        smoothed values of those. A forecast without F10.7 and Ap has only `ssn`.

        >>> futures = forecast(as_of="2019-12", years=1, offline=True).trajectories(5)
        >>> futures.pivot(index="month", columns="sample", values="f107_obs_monthly").shape
        (12, 5)
        """
        if not 1 <= count < PATHS:
            raise InputError(f"{count} trajectories cannot be drawn. Ask for 1 to {PATHS - 1:,}.")
        ahead = self._from(self.as_of + 1)
        if self.space_weather is None:
            values = {"ssn": np.random.default_rng(seed).permutation(ahead.paths["ssn"])[:count]}
        else:
            values = statistics.trajectories(
                self.record, self.space_weather, self.futures, self.last_month, count, seed
            )
        rows = pd.MultiIndex.from_product(
            [[str(self.as_of)], range(count), ahead.months.astype("str")], names=["as_of", "sample", "month"]
        )
        frame = pd.DataFrame(
            {name: paths.ravel().round(1) for name, paths in values.items()}, rows
        ).reset_index()
        frame = frame.assign(basis=np.tile(self._basis(ahead.months), count), source=self.source)
        return describe(frame, COLUMNS, model=self.method)

    def write_msafe(self, path: PathLike) -> None:
        """Write F10.7 and Ap at the 95th, 50th and 5th percentile, in the layout of NASA's MSAFE files.

        >>> forecast(as_of="2019-12", offline=True).write_msafe("msafe.txt")
        """
        self.require_indices()
        write_text(path, msafe.text(self.table, self._notes()))

    def write_cssi(self, path: PathLike, percentile: float | Literal["mean"] = "mean") -> None:
        """Write the observed days and then the predictions, in the CSSI layout or, as .csv, in CelesTrak's CSV.

        The predictions are the mean of all futures, or else the values that `percentile` days in a hundred stay
        below. Storms raise the mean of Ap far above its median, which is percentile 50.

        >>> forecast(as_of="2019-12", years=1, offline=True).write_cssi("cssi.txt", percentile=95)
        """
        if percentile != "mean" and (isinstance(percentile, str) or not 1 <= percentile <= 99):
            raise InputError(
                f"There is no forecast at percentile {percentile}. Choose from 1 to 99, or mean."
            )
        weather = self.require_indices()
        # Monthly rows stand on the first of the month, so one more day is needed to reach the end of the last.
        last_day = (self.last_month + 1).start_time
        share = None if percentile == "mean" else percentile
        predicted = statistics.predicted_days(weather, self.futures, last_day, share)
        meaning = (
            "the mean of all futures" if share is None else f"percentile {share:g} of a single day's value"
        )
        notes = [*self._notes(), f"Predictions of F10.7 and Ap are {meaning}."]
        old_days = staleness(weather.last_day, self.today)
        if old_days:
            notes.append(old_days)
        if old_days and not self.staleness:
            warn(old_days, StaleDataWarning)
        first_month = (weather.last_day + DAYS * DAY).to_period("M") + 1
        cssi.write(
            path, weather, predicted, notes, today=self.today if old_days else None, first_month=first_month
        )

    def require_indices(self) -> SpaceWeather:
        """Return the observed F10.7 and Ap, or refuse a forecast that has none."""
        if self.space_weather is None:
            raise InputError(sources.TOO_FEW_INDICES)
        return self.space_weather

    def plot(self, noaa: pd.Series | None = None, ax: Panels = None) -> "Figure":
        """Draw the last cycles and the fan of the forecast, with NOAA's curve if it is given.

        >>> forecast(as_of="2019-12", offline=True).plot().savefig("cycle.png")
        """
        return plots.cycle(sunspot_fan(self.record, self.table, self.today), self.turns, noaa, ax)

    def _from(self, month: pd.Period) -> Futures:
        return self.futures.between(month, self.last_month)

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


def smoothed_futures(
    forecaster: Forecaster, record: Record, weather: SpaceWeather, last_month: pd.Period
) -> tuple[np.ndarray, Futures]:
    """Return the band of the smoothed sunspot number after `record`, and paths that fill it to beyond `last_month`.

    F10.7 and Ap are sampled too, if `weather` is long enough. A later `last_month` changes no earlier month.
    """
    (band,) = banded_forecasts(forecaster, record, weather, [len(record.monthly)])
    record = with_earlier_cycles(record)
    first_month = record.smoothed.index[-1] + 1
    leads = last_month.ordinal - first_month.ordinal + 1 + _SPARE_MONTHS
    generator = np.random.default_rng(_SEED)
    paths = sample_paths(record.monthly.to_numpy(), band, leads, generator)
    if sources.has_indices(weather):
        return band, with_indices(record.smoothed, paths, weather.monthly.loc[: record.as_of], generator)
    return band, Futures(pd.period_range(first_month, periods=paths.shape[1]), {"ssn": paths})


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

    has_indices = sources.has_indices(weather)
    if space_weather is not None and weather.observed.empty:
        raise InputError(f"`space_weather=` has no effect, so leave it out. {sources.TOO_FEW_INDICES}")
    if space_weather is not None and not has_indices:
        warn(f"Only the sunspot number is forecast. {sources.TOO_FEW_INDICES}")

    last_month = record.as_of + 12 * years
    band, futures = smoothed_futures(forecaster, record, weather, last_month)
    coming = futures.between(record.smoothed.index[-1] + 1, futures.months[-1])
    result = Forecast(
        record,
        weather if has_indices else None,
        forecaster.name,
        next_turns(record.smoothed, coming.paths["ssn"]),
        band,
        futures,
        last_month,
        today if as_of is None else None,
    )
    for caveat in filter(None, [result.staleness, problem]):
        warn(caveat, StaleDataWarning)
    return result
