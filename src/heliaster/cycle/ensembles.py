"""Ensembles of equally likely daily futures of F10.7 and Ap, for Monte Carlo studies of satellite drag."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.plotting import Panels
from heliaster.core.progress import track
from heliaster.cycle import plots
from heliaster.cycle.daily_forecasting import staleness
from heliaster.cycle.fans import DAYS_BEFORE, INDICES
from heliaster.cycle.forecasting import smoothed_futures
from heliaster.cycle.futures.members import MEMBERS_PER_PIECE, MemberGenerator, Members
from heliaster.cycle.futures.next_days import NextDays, days_after, next_days, require_origins
from heliaster.cycle.futures.sunspots import MAX_YEARS
from heliaster.cycle.io import cssi, sources
from heliaster.cycle.io.columns import COLUMNS, THREE_HOURLY_COLUMNS
from heliaster.cycle.io.members import PIECEWISE_FORMATS, msis_inputs, write_pieces
from heliaster.cycle.io.space_weather import SpaceWeatherSource
from heliaster.cycle.io.sunspots import SunspotSource
from heliaster.cycle.method import DEFAULT_METHOD, make_forecaster
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.origins import Origins, iso_days
from heliaster.cycle.record import Record, last_whole_month
from heliaster.cycle.space_weather import DAY, HALF_OF_81_DAYS, THREE_HOURLY, SpaceWeather, sunspots_from_flux
from heliaster.errors import InputError, StaleDataWarning, warn
from heliaster.tables import (
    ColumnChoices,
    PerFile,
    TimeLike,
    check_format,
    describe,
    reading_choices,
    write_table,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_SAMPLES = 10_000
MAX_ROWS = 500_000_000
MAX_ROWS_IN_MEMORY = 10_000_000
MEMBERS_DRAWN = 5

_MAX_DAYS = 36_525
_OBSERVED_DAYS_IN_CSSI = 5 * 365 * DAY


@dataclass(frozen=True)
class Ensemble:
    """A set of equally likely futures (members) of daily F10.7, Ap and three-hourly ap.

    The members are generated only when they are asked for. A hindcast has one set of members for each origin;
    `msis_inputs`, `write_cssi`, `paths` and `plot` then use the latest origin.

    Attributes
    ----------
    space_weather
        The observed days. In a hindcast they include the days after each origin.
    record
        The observed sunspot numbers, or None for members of up to 45 days, which do not need them.
    origins
        The last observed day before each set of members.
    days
        The length of each member in days.
    samples
        The number of members for each origin.
    seed
        The seed of the random numbers.
    today
        The day on which the ensemble was made, or None for an ensemble from a past day.
    """

    space_weather: SpaceWeather
    record: Record | None
    origins: pd.DatetimeIndex
    days: int
    samples: int
    seed: int
    today: pd.Timestamp | None

    def __repr__(self) -> str:
        earlier = f"{self.origins[0].date()} to " if len(self.origins) > 1 else ""
        return f"<Ensemble of {self.samples} members of {self.days} days as of {earlier}{self.as_of.date()}>"

    @property
    def as_of(self) -> pd.Timestamp:
        """The latest origin, which is the last observed day before its members begin."""
        return self.origins[-1]

    @property
    def rows(self) -> int:
        """The number of rows in `table`: origins times members times days."""
        return len(self.origins) * self.samples * self.days

    @property
    def source(self) -> str:
        """A phrase that names the sources of the observations and their last day."""
        text = f"F10.7 and Ap to {self.as_of.date()} from {self.space_weather.source}"
        if self.record is None or self.record.source == self.space_weather.source:
            return text
        return f"{text}; sunspot numbers from {self.record.source}"

    @property
    def staleness(self) -> str:
        """A warning sentence if the observations end over three days before `today`, and otherwise ""."""
        return staleness(self.as_of, self.today)

    @cached_property
    def table(self) -> pd.DataFrame:
        """All members as one table, with a row for each origin (`as_of`), member (`sample`) and `date`.

        `f107_obs` (as observed), `f107_adj` (at 1 AU) and `f107_obs_center81` (centred 81-day mean) are in sfu.
        `ap` is the daily Ap. `ap_00` to `ap_21` are the three-hourly ap, named by the UTC hour at which each
        interval begins.
        """
        if self.rows > MAX_ROWS_IN_MEMORY:
            raise InputError(
                f"The ensemble has {self.rows:,} rows, but a table in memory may have only "
                f"{MAX_ROWS_IN_MEMORY:,}. Write it to a .parquet or .csv file, which is written in pieces."
            )
        return describe(pd.concat(self.pieces(), ignore_index=True), COLUMNS, model="daily ensemble")

    def pieces(self) -> Iterator[pd.DataFrame]:
        """Yield the rows of `table` as DataFrames of 50 whole members, for ensembles that do not fit in memory.

        Examples
        --------
        >>> [len(piece) for piece in ensemble(as_of="2024-07-31", days=10, samples=60, offline=True).pieces()]
        [500, 100]
        """
        for generator in track(self._generators(), "Drawing futures", len(self.origins)):
            for members in generator.pieces(self.days):
                yield _table(members)

    def write(self, path: PathLike) -> None:
        """Write all members to a table file.

        Parameters
        ----------
        path
            The file to write. Its extension sets the format. Parquet and CSV are written 50 members at a time, so
            they may be larger than memory.

        Examples
        --------
        >>> ensemble(as_of="2024-07-31", days=10, offline=True).write("futures.parquet")
        """
        if check_format(path) in PIECEWISE_FORMATS:
            write_pieces(self.pieces(), path)
        else:
            write_table(self.table, path)

    def msis_inputs(
        self, sample: int, times: Sequence[TimeLike] | np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Return one member's solar and geomagnetic indices as keyword arguments for `pymsis.calculate`.

        Parameters
        ----------
        sample
            The number of the member, from 0.
        times
            The UTC times at which the atmosphere is wanted. By default they are every three hours of the member.

        Returns
        -------
        dict
            `dates` holds the times. `f107s` is the observed F10.7 of the previous day and `f107as` the centred
            81-day mean, in sfu, each of shape (times,). `aps`, of shape (times, 7), is the daily Ap and the
            history of three-hourly ap that the MSIS atmosphere model takes.

        Examples
        --------
        >>> ensemble(as_of="2024-07-31", days=30, offline=True).msis_inputs(0)["aps"].shape
        (240, 7)
        """
        start, end = self.as_of + DAY, self.as_of + (self.days + 1) * DAY
        if times is None:
            utc_times = pd.date_range(start, end, freq="3h", inclusive="left")
        else:
            utc_times = pd.to_datetime(np.atleast_1d(np.asarray(times)), utc=True).tz_localize(None)
        if not ((start <= utc_times) & (utc_times < end)).all():
            raise InputError(
                f"The members run from {start.date()} to {(end - DAY).date()}, but some `times=` lie outside "
                "those days. Choose times within them, or make the members longer with `days=`."
            )
        return msis_inputs(pd.concat([self._last_observed_days, self._member_days(sample)]), utc_times)

    def write_cssi(self, path: PathLike, sample: int) -> None:
        """Write a space-weather file for orbit tools, with five years of observed days followed by one member.

        Parameters
        ----------
        path
            The file to write. A name that ends in .csv gives CelesTrak's CSV, and any other name the fixed-width
            CSSI layout.
        sample
            The number of the member, from 0.

        Examples
        --------
        >>> ensemble(as_of="2024-07-31", days=30, offline=True).write_cssi("member.csv", sample=0)
        """
        member = self._member_days(sample)
        notes = [
            f"Heliaster's ensemble member {sample} of {self.samples}, with seed {self.seed}.",
            f"Source: {self.source}.",
        ]
        cssi.write(
            path,
            self._latest.weather,
            member.assign(ssn=sunspots_from_flux(member["f107_adj"].to_numpy())),
            notes=[self.staleness, *notes] if self.staleness else notes,
            today=self.today if self.staleness else None,
            first_day=self.as_of - _OBSERVED_DAYS_IN_CSSI,
        )

    def paths(self, count: int) -> dict[str, pd.DataFrame]:
        """Return the daily F10.7 and Ap of the first members, in a form that is easy to plot.

        Parameters
        ----------
        count
            The number of members.

        Returns
        -------
        dict
            A DataFrame for `f107_obs` (sfu) and another for `ap`, each with a row for each day and a column for
            each member.

        Examples
        --------
        >>> ensemble(as_of="2024-07-31", days=30, offline=True).paths(5)["ap"].shape
        (30, 5)
        """
        count = min(count, self.samples)
        parts: dict[str, list[pd.DataFrame]] = {index.column: [] for index in INDICES}
        for first_sample in range(0, count, MEMBERS_PER_PIECE):
            members = self._latest_piece(first_sample // MEMBERS_PER_PIECE)
            columns = _columns(members, [])
            for name, frames in parts.items():
                frames.append(pd.DataFrame(columns[name].T, members.dates, members.samples))
        return {name: pd.concat(frames, axis=1).iloc[:, :count] for name, frames in parts.items()}

    def days_before(self) -> pd.DataFrame:
        """Return the observed days that plots show before the members: half a member's length, or at least 81 days.

        Examples
        --------
        >>> len(ensemble(as_of="2024-07-31", days=30, offline=True).days_before())
        81
        """
        return self._latest.weather.daily.iloc[-max(self.days // 2, DAYS_BEFORE) :]

    def plot(self, ax: Panels = None) -> "Figure":
        """Plot the recent observed F10.7 and Ap, followed by the first five members.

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
        >>> ensemble(as_of="2024-07-31", days=30, offline=True).plot().savefig("members.png")
        """
        return plots.members(self.days_before(), self.paths(MEMBERS_DRAWN), ax)

    def _generators(self) -> Iterator[MemberGenerator]:
        if len(self.origins) == 1:
            yield self._latest
            return
        for coming_days in next_days(self.space_weather, self.origins):
            for origin in coming_days.origins:
                yield self._generator(self.space_weather.until(origin), coming_days)

    def _generator(self, weather: SpaceWeather, coming_days: NextDays) -> MemberGenerator:
        """Return the `MemberGenerator` whose members begin on the day after `weather` ends."""
        futures = None
        if self.record is not None:
            record = self.record.until(min(self.record.as_of, last_whole_month(weather.last_day)))
            last_month = (weather.last_day + (self.days + HALF_OF_81_DAYS) * DAY).to_period("M")
            _, futures = smoothed_futures(make_forecaster(DEFAULT_METHOD), record, weather, last_month)
        return MemberGenerator(weather, coming_days, futures, self.samples, self.seed)

    @cached_property
    def _latest(self) -> MemberGenerator:
        weather = self.space_weather.until(self.as_of)
        return self._generator(weather, days_after(weather))

    @cached_property
    def _latest_piece(self) -> Callable[[int], Members]:
        """A function that returns the nth group of 50 members. It caches one group, as users read members in order."""
        return lru_cache(maxsize=1)(partial(self._latest.piece, days=self.days))

    @cached_property
    def _last_observed_days(self) -> pd.DataFrame:
        weather = self._latest.weather
        return weather.filled().assign(f107_obs=weather.daily["f107_obs"]).iloc[-3:]

    def _member_days(self, sample: int) -> pd.DataFrame:
        """Return one member of the latest origin as a table by day, with the column names of `SpaceWeather`."""
        if not 0 <= sample < self.samples:
            raise InputError(
                f"The ensemble has no member {sample}. Choose a member from 0 to {self.samples - 1}."
            )
        piece, row = divmod(sample, MEMBERS_PER_PIECE)
        members = self._latest_piece(piece)
        columns = {name: values[row] for name, values in _columns(members, THREE_HOURLY).items()}
        return pd.DataFrame(columns, members.dates)


def _columns(members: Members, three_hourly_names: list[str]) -> dict[str, np.ndarray]:
    """Return the members' indices by column name, each (members, days). Fluxes are rounded to 0.1 sfu, as published."""
    return {
        "f107_obs": members.f107_obs.round(1),
        "f107_adj": members.f107_adj.round(1),
        "f107_obs_center81": members.f107_obs_center81.round(1),
        "ap": members.ap,
        **{
            name: members.three_hourly[..., place].astype(np.int32)
            for place, name in enumerate(three_hourly_names)
        },
    }


def _table(members: Members) -> pd.DataFrame:
    """Return the rows of `Ensemble.table` for one group of members."""
    count, days = members.ap.shape
    labels = pd.array(iso_days(members.dates.insert(0, members.dates[0] - DAY)), dtype="str")
    keys = {
        "as_of": labels.take(np.zeros(count * days, dtype=int)),
        "sample": members.samples.astype(np.int32).repeat(days),
        "date": labels.take(np.tile(np.arange(1, days + 1), count)),
    }
    values = {name: column.ravel() for name, column in _columns(members, THREE_HOURLY_COLUMNS).items()}
    return pd.DataFrame(keys | values, copy=False)


def ensemble(
    space_weather: SpaceWeatherSource | None = None,
    *,
    as_of: TimeLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    every: str | int | None = None,
    days: int | None = None,
    years: int | None = None,
    samples: int = 100,
    seed: int = 0,
    sunspots: SunspotSource | None = None,
    offline: bool = False,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Ensemble:
    """Draw equally likely futures (members) of daily F10.7, Ap and three-hourly ap, for 1 day to 100 years.

    The members' first 45 days have the distribution that `daily` forecasts, and their later years follow the
    bands of `forecast`.

    Parameters
    ----------
    space_weather
        Daily F10.7 and Ap, as for `daily`. By default CelesTrak's record is downloaded.
    as_of
        The last observed day to use. The default is the last day of the record.
    start, end
        The first and last origin of a hindcast, in place of `as_of`. Each origin gets its own members.
    every
        The days between the origins of a hindcast. The default is 28.
    days, years
        The length of each member, in days or in calendar years. The default is 45 days.
    samples
        The number of members for each origin, up to 10,000.
    seed
        The seed of the random numbers. The same seed, `samples` and inputs give the same members.
    sunspots
        Sunspot numbers, as for `forecast`. Only members of more than 45 days use them.
    offline, columns, timezone, time_format
        The same as for `daily`.

    Returns
    -------
    Ensemble
        The ensemble, which generates its members when they are asked for.

    Examples
    --------
    >>> ensemble(as_of="2024-07-31", days=30, offline=True)
    <Ensemble of 100 members of 30 days as of 2024-07-31>
    """
    if not 1 <= samples <= MAX_SAMPLES:
        raise InputError(f"`samples=` cannot be {samples}. Choose from 1 to {MAX_SAMPLES:,} members.")
    if seed < 0:
        raise InputError(f"`seed=` cannot be {seed}. Choose 0 or more.")
    requested = Origins.parse(as_of, start, end, every, usual_step=28)
    with reading_choices(columns, timezone, time_format) as choices:
        weather, problem = sources.known_days(space_weather, offline, requested.last, choices)
        origins = requested.within(weather)
        require_origins(weather, origins)
        if origins[-1] > weather.last_ap_day:
            raise InputError(
                f"Ap is known only to {weather.last_ap_day.date()}, so an ensemble cannot start from a later day. "
                f"Give that day as `as_of=`. {sources.HOW_TO_GET_AP}"
            )
        length = _length(days, years, origins[-1])
        record, record_problem = None, ""
        if length > DAYS:
            record, _, record_problem = sources.known_months(sunspots, weather, offline, origins[-1], choices)
            sources.require_indices(weather.until(origins[0]))
        elif sunspots is not None:
            raise InputError(f"`sunspots=` has no effect on futures of up to {DAYS} days. Leave it out.")

    today = sources.today() if requested.is_the_present else None
    result = Ensemble(weather, record, origins, length, samples, seed, today)
    if result.rows > MAX_ROWS:
        raise InputError(
            f"The ensemble would have {result.rows:,} rows, and the limit is {MAX_ROWS:,}. "
            "Ask for fewer origins, samples or days."
        )
    for caveat in filter(None, [result.staleness, problem, record_problem]):
        warn(caveat, StaleDataWarning)
    return result


def _length(days: int | None, years: int | None, origin: pd.Timestamp) -> int:
    """Return the length of each member in days, from `days` or from the calendar `years` after `origin`."""
    if years is None:
        if days is not None and not 1 <= days <= _MAX_DAYS:
            raise InputError(
                f"`days=` cannot be {days}. Choose from 1 to {_MAX_DAYS:,}, which is {MAX_YEARS} years."
            )
        return days or DAYS
    if days is not None:
        raise InputError("Give either `days=` or `years=`, not both.")
    if not 1 <= years <= MAX_YEARS or years % 1:
        raise InputError(f"`years=` cannot be {years}. Choose a whole number from 1 to {MAX_YEARS}.")
    return (origin + pd.DateOffset(years=int(years)) - origin).days
