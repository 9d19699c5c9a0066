"""One forecast of the sunspot number, F10.7 and Ap."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike, write_text
from heliaster.core.plotting import Panels
from heliaster.cycle import plots
from heliaster.cycle.indices import FEWEST_INDEX_MONTHS, Futures, with_indices, with_scatter
from heliaster.cycle.io import cssi, msafe, sources
from heliaster.cycle.io.bundled import bundled_space_weather, with_earlier_cycles
from heliaster.cycle.io.space_weather import read_space_weather
from heliaster.cycle.io.sunspots import SunspotSource, read_sunspots
from heliaster.cycle.method import DEFAULT_METHOD, FEWEST_MONTHS, HORIZON, Forecaster, make_forecaster
from heliaster.cycle.record import SMOOTHING_LAG, MonthLike, Record, SpaceWeather
from heliaster.cycle.trajectories import MEMBERS, MOST_YEARS, next_turns, percentiles, sample_paths
from heliaster.cycle.uncertainty import (
    COLUMNS,
    ERROR_MEMORY_MONTHS,
    FEWEST_BAND_MONTHS,
    band_columns,
    past_errors,
)
from heliaster.errors import InputError, StaleDataWarning, warn
from heliaster.services import Session
from heliaster.tables import describe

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
    """

    record: Record
    space_weather: SpaceWeather | None
    method: str
    turns: pd.DataFrame
    futures: Futures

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
        last, source = self.space_weather.monthly.index[-1], self.space_weather.source
        if (last, source) == (self.as_of, self.record.source):
            return f"sunspot numbers, F10.7 and Ap to {last} from {source}"
        return f"{text}; F10.7 and Ap to {last} from {source}"

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row a month from `as_of` - 5, with `ssn`, `f107_obs` and `ap`, each with `_p05` and `_p95`.

        F10.7 is in sfu as observed, not adjusted to 1 AU. `basis` is "climatology" past the forecast's skill.
        """
        ahead = self._from(self.as_of - SMOOTHING_LAG + 1)
        columns = {"as_of": str(self.as_of), "month": ahead.months.astype("str")}
        for name, paths in ahead.paths.items():
            columns |= band_columns(name, percentiles(paths).round(1))
        table = pd.DataFrame(columns).assign(
            basis=self._basis(ahead.months), smoothing="13-month", method=self.method, source=self.source
        )
        return describe(table, COLUMNS, model=self.method)

    def trajectories(self, count: int = 100) -> pd.DataFrame:
        """Return `count` equally likely futures for Monte Carlo work, one row for each `sample` and month.

        `ssn`, `f107_obs` and `ap` are smoothed. Their `_monthly` twins have the scatter of monthly means.
        """
        if not 1 <= count < MEMBERS:
            raise InputError(f"{count} trajectories cannot be drawn. Ask for 1 to {MEMBERS - 1:,}.")
        ahead = self._from(self.as_of + 1)
        history = (
            self.record.monthly.to_frame("ssn") if self.space_weather is None else self.space_weather.monthly
        )
        monthly = with_scatter(ahead, history, np.random.default_rng(_SEED))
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
        """Write F10.7 and Ap at the 95th, 50th and 5th percentile, in the layout of NASA's MSAFE files."""
        self.require_indices()
        write_text(path, msafe.text(self.table, self._notes()))

    def write_cssi(self, path: PathLike, percentile: float = 50) -> None:
        """Write the observed days, then the forecast at `percentile`, in CelesTrak's CSSI layout."""
        if not 1 <= percentile <= 99:
            raise InputError(f"There is no forecast at percentile {percentile:g}. Choose from 1 to 99.")
        notes = [*self._notes(), f"Predictions are the smoothed values at percentile {percentile:g}."]
        write_text(path, cssi.text(self.require_indices(), self.futures.percentile(percentile), notes))

    def require_indices(self) -> SpaceWeather:
        """Return the observed F10.7 and Ap, or refuse a forecast that has none."""
        if self.space_weather is None:
            raise InputError(
                f"F10.7 and Ap need {FEWEST_INDEX_MONTHS // 12} years of observations up to {self.as_of}, "
                "and theirs begin in 1957. Choose a later month, or give CelesTrak's whole SW-All.txt."
            )
        return self.space_weather

    def plot(self, noaa: pd.Series | None = None, ax: Panels = None) -> "Figure":
        """Draw the last cycles and the fan of the forecast, with NOAA's curve if it is given."""
        return plots.fan(self.record, self.table, self.turns, noaa, ax)

    def _from(self, month: pd.Period) -> Futures:
        return self.futures.between(month, self.futures.months[-1])

    @property
    def _last_skilful_month(self) -> pd.Period:
        return self.as_of - SMOOTHING_LAG + HORIZON

    def _basis(self, months: pd.PeriodIndex) -> np.ndarray:
        return np.where(months <= self._last_skilful_month, "forecast", "climatology")

    def _notes(self) -> list[str]:
        return [
            f"Heliaster's {self.method} forecast as of {self.as_of}.",
            f"Values after {self._last_skilful_month} are climatology.",
            f"Source: {self.source}.",
        ]


def forecast(
    sunspots: SunspotSource | None = None,
    *,
    space_weather: PathLike | SpaceWeather | None = None,
    as_of: MonthLike | None = None,
    method: str | Forecaster = DEFAULT_METHOD,
    years: int = 10,
    offline: bool = False,
) -> Forecast:
    """Forecast the smoothed sunspot number, F10.7 and Ap, with 90% bands.

    Parameters
    ----------
    sunspots : anything that `read_sunspots` reads. By default the archives' record, failing that the cached
        or the bundled one.
    space_weather : a CelesTrak file with F10.7 and Ap. By default the `sunspots` file if it is one, else the
        bundled monthly means, or the archive's file if there is no `sunspots` either.
    as_of : the last month to use. By default the record's last.
    years : how far past `as_of` to go, up to 100.
    offline : ask no archive.

    Examples
    --------
    >>> forecast("demo/cycle/sunspots.csv", as_of="2019-12")
    <Forecast by blend as of 2019-12, to 2029-12>
    """
    if not 1 <= years <= MOST_YEARS:
        raise InputError(f"A forecast cannot span {years} years. Choose from 1 to {MOST_YEARS}.")
    forecaster = make_forecaster(method)
    record, indices = _inputs(sunspots, space_weather, offline)
    if as_of is not None:
        record = record.until(as_of)
        indices = indices.until(record.as_of)
    record.require(FEWEST_MONTHS, "a forecast")
    known = with_earlier_cycles(record)
    known.require(FEWEST_BAND_MONTHS, "a forecast")

    generator = np.random.default_rng(_SEED)
    band = _band(forecaster, known, len(record.monthly))
    paths = sample_paths(known.monthly.to_numpy(), band, 12 * years + SMOOTHING_LAG, generator)
    shared = indices.monthly.loc[known.start : record.as_of]
    if has_indices := len(shared) >= FEWEST_INDEX_MONTHS:
        futures = with_indices(known.smoothed, paths, shared, generator)
    else:
        futures = Futures(
            pd.period_range(known.smoothed.index[-1] + 1, periods=paths.shape[1]), {"ssn": paths}
        )
    return Forecast(
        record,
        SpaceWeather(shared, indices.daily, indices.source) if has_indices else None,
        forecaster.name,
        next_turns(record.smoothed, paths),
        futures.between(futures.months[0], record.as_of + 12 * years),
    )


def _inputs(
    sunspots: SunspotSource | None, space_weather: PathLike | SpaceWeather | None, offline: bool
) -> tuple[Record, SpaceWeather]:
    if space_weather is not None and not isinstance(space_weather, SpaceWeather):
        space_weather = read_space_weather(space_weather)
    if sunspots is not None:
        record = read_sunspots(sunspots)
        return record, space_weather or record.space_weather or bundled_space_weather()
    session = Session.quick(offline)
    record, problem = sources.latest_record(session)
    problems = {"sunspot numbers": problem}
    if space_weather is None:
        space_weather, problems["F10.7 and Ap"] = sources.latest_space_weather(session)
    for subject, problem in problems.items():
        if problem and not offline:
            warn(f"Using older {subject}. {problem}", StaleDataWarning)
    return record, space_weather


def _band(forecaster: Forecaster, record: Record, observed_months: int) -> np.ndarray:
    monthly = record.monthly.to_numpy()
    # Only errors that the band still remembers, from forecasts whose last cycle was truly observed.
    shortest = len(monthly) - min(ERROR_MEMORY_MONTHS + HORIZON, observed_months - HORIZON)
    errors = past_errors(forecaster, record, shortest)
    return errors.band(forecaster.fitted(monthly).predict(monthly), len(monthly))
