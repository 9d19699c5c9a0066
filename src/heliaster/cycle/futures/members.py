"""Generate the members of an ensemble: equally likely daily futures of F10.7, Ap and three-hourly ap."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.cycle.futures.indices import Futures
from heliaster.cycle.futures.later_days import LaterDays
from heliaster.cycle.futures.next_days import NextDays
from heliaster.cycle.futures.sunspots import PATHS
from heliaster.cycle.futures.three_hourly import daily_ap
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.space_weather import (
    DAY,
    HALF_OF_81_DAYS,
    SpaceWeather,
    centred_81_day_mean,
    distance_factor,
)

MEMBERS_PER_PIECE = 50
"""Members are made this many at a time, which bounds the memory of a long run."""


@dataclass(frozen=True)
class Members:
    """A group of ensemble members. Fluxes are in sfu and have no radio bursts.

    Attributes
    ----------
    samples
        Each member's number in the ensemble, of shape (members,).
    dates
        The days that the members cover.
    f107_obs, f107_adj, f107_obs_center81, ap
        The observed F10.7, F10.7 at 1 AU, the centred 81-day mean and the daily Ap, each (members, days).
    three_hourly
        The ap from 00:00 UTC, from 03:00 and so on, of shape (members, days, 8). Its rounded daily mean is `ap`.
    """

    samples: np.ndarray
    dates: pd.DatetimeIndex
    f107_obs: np.ndarray
    f107_adj: np.ndarray
    f107_obs_center81: np.ndarray
    ap: np.ndarray
    three_hourly: np.ndarray


class MemberGenerator:
    """Generates the `samples` ensemble members that begin on the day after `weather` ends.

    The same origin, `samples` and `seed` give the same members, and a longer run begins with the days of a
    shorter run.

    Parameters
    ----------
    next_days
        The distribution of the first 85 days. The last day of `weather` must be among its origins.
    futures
        The smoothed monthly paths that the members follow. Only members of more than 45 days need them.

    Attributes
    ----------
    smoothed_paths
        The index of the smoothed path that each member follows, of shape (samples,).
    """

    def __init__(
        self, weather: SpaceWeather, next_days: NextDays, futures: Futures | None, samples: int, seed: int
    ) -> None:
        self.weather = weather
        self._next_days = next_days
        self._origin = next_days.origins.get_loc(weather.last_day)
        self._later_days = None if futures is None else LaterDays(weather, futures)
        self._entropy = [seed, weather.last_day.toordinal()]
        generator = np.random.default_rng(self._entropy)
        self._first_days = next_days.sample(self._origin, samples, generator)
        self.smoothed_paths = np.resize(generator.permutation(PATHS), samples)

    def pieces(self, days: int) -> Iterator[Members]:
        """Yield all members, each `days` days long, in groups of 50."""
        for first_sample in range(0, len(self.smoothed_paths), MEMBERS_PER_PIECE):
            yield self.piece(first_sample // MEMBERS_PER_PIECE, days)

    def piece(self, number: int, days: int) -> Members:
        """Return one group of 50 members, each `days` days long. Group 0 has members 0 to 49, and so on."""
        first_sample = number * MEMBERS_PER_PIECE
        samples = np.arange(first_sample, min(first_sample + MEMBERS_PER_PIECE, len(self.smoothed_paths)))
        year_generator, hour_generator = np.random.default_rng([*self._entropy, 1 + number]).spawn(2)
        coming_days, origin = self._next_days, self._origin

        length = days + HALF_OF_81_DAYS
        paths = self._first_days[:, samples]
        if days > DAYS:
            assert self._later_days is not None
            paths = self._later_days.continued(paths, self.smoothed_paths[samples], length, year_generator)
        adjusted, ap = paths[..., :length]

        dates = pd.date_range(self.weather.last_day + DAY, periods=length, unit="us")
        observed = adjusted * distance_factor(dates)
        past_flux = np.tile(coming_days.past_flux[origin], (len(samples), 1))
        past_ap = np.full((len(samples), 1), coming_days.past_ap[origin])
        three_hourly = coming_days.observed_days.draw(np.hstack([past_ap, ap[:, : days + 1]]), hour_generator)
        return Members(
            samples,
            dates[:days],
            f107_obs=observed[:, :days],
            f107_adj=adjusted[:, :days],
            f107_obs_center81=centred_81_day_mean(np.hstack([past_flux, observed])),
            ap=daily_ap(three_hourly),
            three_hourly=three_hourly,
        )
