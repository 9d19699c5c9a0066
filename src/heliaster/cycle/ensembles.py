"""Equally likely futures of F10.7 and Ap, day by day, for Monte Carlo studies of drag."""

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
from heliaster.cycle.futures.sunspots import MOST_YEARS
from heliaster.cycle.io import cssi, sources
from heliaster.cycle.io.columns import COLUMNS, THREE_HOURLY_COLUMNS
from heliaster.cycle.io.members import PIECEWISE_FORMATS, msis_inputs, write_pieces
from heliaster.cycle.io.space_weather import SpaceWeatherSource
from heliaster.cycle.io.sunspots import SunspotSource
from heliaster.cycle.method import DEFAULT_METHOD, make_forecaster
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.origins import Origins, iso_days
from heliaster.cycle.record import Record, last_whole_month
from heliaster.cycle.space_weather import DAY, HALF_OF_81_DAYS, THREE_HOURLY, SpaceWeather, spots_to_suit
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

MOST_SAMPLES = 10_000
MOST_ROWS = 500_000_000
MOST_ROWS_IN_MEMORY = 10_000_000
MEMBERS_DRAWN = 5

_MOST_DAYS = 36_525
_OBSERVED_DAYS_IN_CSSI = 5 * 365 * DAY


@dataclass(frozen=True)
class Ensemble:
    """Equally likely futures after one origin, or after each of many. They are made when they are asked for.

    `msis_inputs`, `write_cssi`, `paths` and `plot` are about the latest origin.

    Attributes
    ----------
    space_weather : the observed days, which hold a hindcast's outcomes too.
    record : the sunspot numbers, or None for a run that is too short to need them.
    origins : the last day that each ensemble saw.
    today : the day of issue, or None for a replay.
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
        """The last day that the latest ensemble saw."""
        return self.origins[-1]

    @property
    def rows(self) -> int:
        """The length of `table`."""
        return len(self.origins) * self.samples * self.days

    @property
    def source(self) -> str:
        """Where the data came from and when it ends, in words."""
        text = f"F10.7 and Ap to {self.as_of.date()} from {self.space_weather.source}"
        if self.record is None or self.record.source == self.space_weather.source:
            return text
        return f"{text}; sunspot numbers from {self.record.source}"

    @property
    def staleness(self) -> str:
        """A sentence on the age of the observations, or "" if they are fresh."""
        return staleness(self.as_of, self.today)

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each `as_of`, `sample` and `date`.

        `f107_obs`, `f107_adj` and `f107_obs_center81` are in sfu. `ap` is the day's, and `ap_00` to `ap_21` are
        those of the three hours from 00:00 to those from 21:00 UTC.
        """
        if self.rows > MOST_ROWS_IN_MEMORY:
            raise InputError(
                f"The ensemble has {self.rows:,} rows, and one table holds {MOST_ROWS_IN_MEMORY:,}. "
                "Write it as .parquet or .csv, which is done in pieces."
            )
        return describe(pd.concat(self.pieces(), ignore_index=True), COLUMNS, model="daily ensemble")

    def pieces(self) -> Iterator[pd.DataFrame]:
        """Yield the rows of `table`, 50 whole members at a time.

        >>> [len(piece) for piece in ensemble(as_of="2024-07-31", days=10, samples=60, offline=True).pieces()]
        [500, 100]
        """
        for generator in track(self._generators(), "Drawing futures", len(self.origins)):
            for members in generator.pieces(self.days):
                yield _table(members)

    def write(self, path: PathLike) -> None:
        """Write `table` in the format of the file's extension. Parquet and CSV are written in pieces.

        >>> ensemble(as_of="2024-07-31", days=10, offline=True).write("futures.parquet")
        """
        if check_format(path) in PIECEWISE_FORMATS:
            write_pieces(self.pieces(), path)
        else:
            write_table(self.table, path)

    def msis_inputs(
        self, sample: int, times: Sequence[TimeLike] | np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Return one member's `dates`, `f107s`, `f107as` and `aps`, as `pymsis.calculate` takes them.

        `times` are UTC, and by default the start of every three hours of the run. `f107s` is the observed flux of
        the day before, `f107as` its centred 81-day mean, and `aps`, (times, 7), the history of ap that MSIS uses.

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
                f"The members run from {start.date()} to {(end - DAY).date()}, and some `times=` lie outside that. "
                "Choose times within it, or ask for more days."
            )
        return msis_inputs(pd.concat([self._last_observed_days, self._member_days(sample)]), utc_times)

    def write_cssi(self, path: PathLike, sample: int) -> None:
        """Write the last five observed years and then one member, in the CSSI layout or as CelesTrak's CSV.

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
            member.assign(ssn=spots_to_suit(member["f107_adj"].to_numpy())),
            notes=[self.staleness, *notes] if self.staleness else notes,
            today=self.today if self.staleness else None,
            first_day=self.as_of - _OBSERVED_DAYS_IN_CSSI,
        )

    def paths(self, count: int) -> dict[str, pd.DataFrame]:
        """Return `f107_obs` and `ap` of the first `count` members, each with a row a day and a column a member.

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
        """Return the observed days that are drawn before the members: half as many, and at least 81.

        >>> len(ensemble(as_of="2024-07-31", days=30, offline=True).days_before())
        81
        """
        return self._latest.weather.daily.iloc[-max(self.days // 2, DAYS_BEFORE) :]

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw the observed days and then five members, with F10.7 and Ap in two panels.

        >>> ensemble(as_of="2024-07-31", days=30, offline=True).plot().savefig("members.png")
        """
        return plots.members(self.days_before(), self.paths(MEMBERS_DRAWN), ax)

    def _generators(self) -> Iterator[MemberGenerator]:
        if len(self.origins) == 1:
            yield self._latest
            return
        for near in next_days(self.space_weather, self.origins):
            for origin in near.origins:
                yield self._generator(self.space_weather.until(origin), near)

    def _generator(self, weather: SpaceWeather, near: NextDays) -> MemberGenerator:
        """Return the generator of the members after the last day of `weather`."""
        futures = None
        if self.record is not None:
            record = self.record.until(min(self.record.as_of, last_whole_month(weather.last_day)))
            last_month = (weather.last_day + (self.days + HALF_OF_81_DAYS) * DAY).to_period("M")
            _, futures = smoothed_futures(make_forecaster(DEFAULT_METHOD), record, weather, last_month)
        return MemberGenerator(weather, near, futures, self.samples, self.seed)

    @cached_property
    def _latest(self) -> MemberGenerator:
        weather = self.space_weather.until(self.as_of)
        return self._generator(weather, days_after(weather))

    @cached_property
    def _latest_piece(self) -> Callable[[int], Members]:
        """Gives a piece by its number, and keeps the last one, because users go through the members in order."""
        return lru_cache(maxsize=1)(partial(self._latest.piece, days=self.days))

    @cached_property
    def _last_observed_days(self) -> pd.DataFrame:
        weather = self._latest.weather
        return weather.filled().assign(f107_obs=weather.daily["f107_obs"]).iloc[-3:]

    def _member_days(self, sample: int) -> pd.DataFrame:
        """Return one member of the latest origin, indexed by day, with the column names of observed days."""
        if not 0 <= sample < self.samples:
            raise InputError(f"There is no member {sample}. Choose from 0 to {self.samples - 1}.")
        piece, row = divmod(sample, MEMBERS_PER_PIECE)
        members = self._latest_piece(piece)
        columns = {name: values[row] for name, values in _columns(members, THREE_HOURLY).items()}
        return pd.DataFrame(columns, members.dates)


def _columns(members: Members, three_hourly_names: list[str]) -> dict[str, np.ndarray]:
    """Return the members' values by name, each (members, days), with fluxes rounded as they are published."""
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
    """Draw equally likely futures of F10.7, Ap and three-hourly ap, for 1 day to 100 years.

    Their first 45 days have the distribution that `daily` describes, and their years that of `forecast`.

    Parameters
    ----------
    space_weather, as_of, start, end, offline, columns, timezone, time_format : as for `daily`.
    every : the days between the origins of a hindcast. By default 28.
    days, years : the length of each future. By default 45 days.
    samples : the number of futures after each origin, up to 10,000.
    seed : the same seed and number of samples give the same futures.
    sunspots : as for `forecast`. Only futures of more than 45 days use sunspot numbers.

    Examples
    --------
    >>> ensemble(as_of="2024-07-31", days=30, offline=True)
    <Ensemble of 100 members of 30 days as of 2024-07-31>
    """
    if not 1 <= samples <= MOST_SAMPLES:
        raise InputError(f"`samples=` cannot be {samples}. Choose from 1 to {MOST_SAMPLES:,}.")
    if seed < 0:
        raise InputError(f"`seed=` cannot be {seed}. Choose 0 or more.")
    wanted = Origins.parse(as_of, start, end, every, usual_step=28)
    with reading_choices(columns, timezone, time_format) as choices:
        weather, problem = sources.known_days(space_weather, offline, wanted.last, choices)
        origins = wanted.within(weather)
        require_origins(weather, origins)
        if origins[-1] > weather.last_ap_day:
            raise InputError(
                f"Ap is known only to {weather.last_ap_day.date()}, so no future can start later. "
                f"Give that day as `as_of=`. {sources.FOR_AP}"
            )
        length = _length(days, years, origins[-1])
        record, record_problem = None, ""
        if length > DAYS:
            record, _, record_problem = sources.known_months(sunspots, weather, offline, origins[-1], choices)
            sources.require_indices(weather.until(origins[0]))
        elif sunspots is not None:
            raise InputError(f"`sunspots=` has no effect on futures of up to {DAYS} days. Leave it out.")

    today = sources.today() if wanted.is_the_present else None
    result = Ensemble(weather, record, origins, length, samples, seed, today)
    if result.rows > MOST_ROWS:
        raise InputError(
            f"The ensemble would have {result.rows:,} rows, and the limit is {MOST_ROWS:,}. "
            "Ask for fewer origins, samples or days."
        )
    for caveat in filter(None, [result.staleness, problem, record_problem]):
        warn(caveat, StaleDataWarning)
    return result


def _length(days: int | None, years: int | None, origin: pd.Timestamp) -> int:
    """Return the days of each future. Years are those of the calendar after `origin`."""
    if years is None:
        if days is not None and not 1 <= days <= _MOST_DAYS:
            raise InputError(
                f"`days=` cannot be {days}. Choose from 1 to {_MOST_DAYS:,}, which is {MOST_YEARS} years."
            )
        return days or DAYS
    if days is not None:
        raise InputError("Give either `days=` or `years=`, not both.")
    if not 1 <= years <= MOST_YEARS or years % 1:
        raise InputError(f"`years=` cannot be {years}. Choose a whole number from 1 to {MOST_YEARS}.")
    return (origin + pd.DateOffset(years=int(years)) - origin).days
