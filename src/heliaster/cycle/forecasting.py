"""The monthly forecast of the smoothed sunspot number, F10.7 and Ap, for up to 100 years."""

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
from heliaster.cycle.futures.sunspots import MAX_YEARS, PATHS, next_turns, percentiles, sample_paths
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
# The paths run this far past the forecast's end, because smoothing and the daily members need later months.
_SPARE_MONTHS = 18


@dataclass(frozen=True)
class Forecast:
    """A monthly forecast of the 13-month smoothed sunspot number, F10.7 and Ap, with 90% bands.

    The values are in `table`.

    Attributes
    ----------
    record
        The observed sunspot numbers that the forecast used.
    space_weather
        The observed F10.7 and Ap that the forecast used, or None if fewer than 22 years of them were known.
    method
        The name of the method that forecast the sunspot number.
    turns
        The next solar minimum and maximum, with the median and 90% range of their `month` and smoothed sunspot
        number `ssn`. `chance_passed` is the probability that the event has already happened.
    band
        The 5th, 50th and 95th percentiles of the smoothed sunspot number from the method, of shape (3, 132).
    futures
        The 1,001 sampled paths from which all other percentiles are taken. They run a little past `last_month`.
    last_month
        The last month of the forecast.
    today
        The day on which the forecast was made, or None if `as_of` was given.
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
        """The last whole month of observations that the forecast used."""
        return self.record.as_of

    @property
    def source(self) -> str:
        """A phrase that names the sources of the observations and their last dates."""
        text = f"sunspot numbers to {self.as_of} from {self.record.source}"
        if self.space_weather is None:
            return text
        last_day, source = self.space_weather.last_day.date(), self.space_weather.source
        if source == self.record.source:
            return f"sunspot numbers to {self.as_of}, and F10.7 and Ap to {last_day}, from {source}"
        return f"{text}; F10.7 and Ap to {last_day} from {source}"

    @property
    def staleness(self) -> str:
        """A warning sentence if the observations were out of date on the day of the forecast, and otherwise ""."""
        if self.today is None:
            return ""
        age = self.today.to_period("M").ordinal - self.as_of.ordinal - 1
        if age > 1:
            return (
                f"The record ends in {self.as_of}, {age} months ago. The values given for the months since "
                "then are forecasts, not observations."
            )
        if self.space_weather and self.space_weather.last_day < self.as_of.start_time:
            return staleness(self.space_weather.last_day, self.today)
        return ""

    @cached_property
    def daily(self) -> DailyForecast:
        """The daily forecast of F10.7 and Ap for the 45 days after the last observed day."""
        return forecast_from(self.require_indices(), self.today)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The forecast as a table with one row a month, beginning five months before `as_of`.

        `ssn`, `f107_obs` and `ap` are 13-month smoothed values, and the suffixes `_p05` and `_p95` give their 90%
        bands. F10.7 is in sfu as observed, not adjusted to 1 AU. `basis` is "forecast" for 126 months after
        `as_of`. After that it is "climatology", as the values only describe typical cycles. `past` marks the
        months that had ended when the forecast was made.
        """
        ahead = self._futures_from(self.as_of - SMOOTHING_LAG + 1)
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
        """Sample equally likely futures of the monthly sunspot number, F10.7 and Ap.

        The trajectories are the monthly means of the daily members that `ensemble` gives for the same seed and
        number of samples.

        Parameters
        ----------
        count
            The number of trajectories, from 1 to 1,000.
        seed
            The seed of the random numbers.

        Returns
        -------
        pandas.DataFrame
            One row for each trajectory (`sample`) and `month`. `ssn_monthly`, `f107_obs_monthly` and `ap_monthly`
            are unsmoothed monthly means. `ssn`, `f107_obs` and `ap` are their 13-month smoothed values. A
            forecast without F10.7 and Ap has only `ssn`.

        Examples
        --------
        >>> futures = forecast(as_of="2019-12", years=1, offline=True).trajectories(5)
        >>> futures.pivot(index="month", columns="sample", values="f107_obs_monthly").shape
        (12, 5)
        """
        if not 1 <= count < PATHS:
            raise InputError(f"{count} trajectories cannot be drawn. Ask for 1 to {PATHS - 1:,}.")
        ahead = self._futures_from(self.as_of + 1)
        if self.space_weather is None:
            values = {"ssn": np.random.default_rng(seed).permutation(ahead.paths["ssn"])[:count]}
        else:
            values = statistics.trajectories(
                self.record, self.space_weather, self.futures, self.last_month, count, seed
            )
        rows = pd.MultiIndex.from_product(
            [[str(self.as_of)], range(count), ahead.months.astype("str")], names=["as_of", "sample", "month"]
        )
        columns = {name: paths.ravel().round(1) for name, paths in values.items()}
        frame = pd.DataFrame(columns, rows).reset_index()
        frame = frame.assign(basis=np.tile(self._basis(ahead.months), count), source=self.source)
        return describe(frame, COLUMNS, model=self.method)

    def write_msafe(self, path: PathLike) -> None:
        """Write the 95th, 50th and 5th percentiles of smoothed F10.7 and Ap in the layout of NASA's MSAFE files.

        Parameters
        ----------
        path
            The text file to write.

        Examples
        --------
        >>> forecast(as_of="2019-12", offline=True).write_msafe("msafe.txt")
        """
        self.require_indices()
        write_text(path, msafe.text(self.table, self._notes()))

    def write_cssi(self, path: PathLike, percentile: float | Literal["mean"] = "mean") -> None:
        """Write a space-weather file for orbit tools, with all observed days followed by the predictions.

        Parameters
        ----------
        path
            The file to write. A name that ends in .csv gives CelesTrak's CSV, and any other name the fixed-width
            CSSI layout.
        percentile
            "mean" writes the expected F10.7 and Ap. A number from 1 to 99 writes that percentile of a single
            day's value. Storms raise the mean of Ap far above its median, which is percentile 50.

        Examples
        --------
        >>> forecast(as_of="2019-12", years=1, offline=True).write_cssi("cssi.txt", percentile=95)
        """
        if percentile != "mean" and (isinstance(percentile, str) or not 1 <= percentile <= 99):
            raise InputError(
                f"A CSSI file cannot be written for percentile {percentile}. Choose from 1 to 99, or mean."
            )
        weather = self.require_indices()
        # Monthly rows stand on the first of the month, so one more day is needed to reach the end of the last.
        last_day = (self.last_month + 1).start_time
        chosen_percentile = None if percentile == "mean" else percentile
        predicted = statistics.predicted_days(weather, self.futures, last_day, chosen_percentile)
        meaning = (
            "the mean of all futures"
            if chosen_percentile is None
            else f"percentile {chosen_percentile:g} of a single day's value"
        )
        notes = [*self._notes(), f"Predictions of F10.7 and Ap are {meaning}."]
        stale_days_note = staleness(weather.last_day, self.today)
        if stale_days_note:
            notes.append(stale_days_note)
        if stale_days_note and not self.staleness:
            warn(stale_days_note, StaleDataWarning)
        first_month = (weather.last_day + DAYS * DAY).to_period("M") + 1
        cssi.write(
            path,
            weather,
            predicted,
            notes,
            today=self.today if stale_days_note else None,
            first_month=first_month,
        )

    def require_indices(self) -> SpaceWeather:
        """Return the observed F10.7 and Ap, or raise `InputError` if their record was too short to forecast them."""
        if self.space_weather is None:
            raise InputError(sources.TOO_FEW_INDICES)
        return self.space_weather

    def plot(self, noaa: pd.Series | None = None, ax: Panels = None) -> "Figure":
        """Plot the last 25 years of sunspot numbers, followed by the forecast and its 90% band.

        Parameters
        ----------
        noaa
            NOAA's prediction from `read_noaa_prediction`, to draw for comparison.
        ax
            The Matplotlib axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the plot.

        Examples
        --------
        >>> forecast(as_of="2019-12", offline=True).plot().savefig("cycle.png")
        """
        return plots.cycle(sunspot_fan(self.record, self.table, self.today), self.turns, noaa, ax)

    def _futures_from(self, month: pd.Period) -> Futures:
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
    """Forecast the smoothed sunspot number's 90% band, and sample paths whose spread matches that band.

    The band has the shape (3, 132), and the paths run to beyond `last_month`. They include F10.7 and Ap if
    `weather` has at least 22 years. A later `last_month` does not change the earlier months.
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
    """Forecast the 13-month smoothed sunspot number, F10.7 and Ap for each month, with 90% bands.

    Parameters
    ----------
    sunspots
        Sunspot numbers, as a file or table that `read_sunspots` reads. By default they are downloaded from SILSO
        or SWPC; if that fails, the cached or bundled record is used.
    space_weather
        Daily F10.7 and Ap, as a file or table that `read_space_weather` reads. By default they come from the
        `sunspots` file if it has them, and otherwise from the bundled record. If neither input is given, they are
        downloaded from CelesTrak.
    as_of
        The last observed month or day to use. The default is the end of whichever input ends later.
    at
        The time at which the forecast is issued, in place of `as_of`. Only earlier days are used, and the age of
        the record is counted to this time. The default is now.
    method
        The method that forecasts the sunspot number: a name from `method_names`, or a `Forecaster`.
    years
        The number of years to forecast, up to 100.
    offline
        If True, nothing is downloaded.
    columns
        The names of your tables' columns where they are not recognised, such as {"ssn": "total"}.
    timezone, time_format
        The time zone and the format of your table's times, such as "Asia/Tokyo" and "%d/%m/%Y %H:%M".

    Returns
    -------
    Forecast
        The forecast, with its monthly `table` and the next minimum and maximum in `turns`.

    Examples
    --------
    >>> forecast("demo/cycle/sunspots.csv", as_of="2019-12")
    <Forecast by blend as of 2019-12, to 2029-12>
    """
    if not 1 <= years <= MAX_YEARS:
        raise InputError(f"A forecast cannot span {years} years. Choose from 1 to {MAX_YEARS}.")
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
