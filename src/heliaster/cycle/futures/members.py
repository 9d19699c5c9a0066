"""Equally likely futures of F10.7, Ap and three-hourly ap, day by day. Each is a member of an ensemble."""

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
from heliaster.cycle.space_weather import DAY, HALF_OF_81_DAYS, SpaceWeather, centred_81_day_mean, nearness

MEMBERS_PER_PIECE = 50
"""Members are made this many at a time, which bounds the memory of a long run."""


@dataclass(frozen=True)
class Members:
    """Some members of an ensemble. Fluxes are in sfu and have no radio bursts.

    Attributes
    ----------
    samples : each member's number in the ensemble, (members,).
    dates : the days after the origin.
    f107_obs, f107_adj, f107_obs_center81, ap : (members, days).
    three_hourly : ap from 00:00, 03:00 and so on, (members, days, 8). Its rounded mean is `ap`.
    """

    samples: np.ndarray
    dates: pd.DatetimeIndex
    f107_obs: np.ndarray
    f107_adj: np.ndarray
    f107_obs_center81: np.ndarray
    ap: np.ndarray
    three_hourly: np.ndarray


class MemberGenerator:
    """Makes `samples` members after the last day of `weather`, which is one of the origins of `next_days`.

    The members depend on the origin, `samples` and `seed`. A longer run begins with the days of a shorter one.

    Parameters
    ----------
    futures : the smoothed paths that the members follow. Only a run of more than `DAYS` days needs them.

    Attributes
    ----------
    smoothed_paths : the number of the smoothed path that each member follows, (samples,).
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
        """Yield all members for `days` days, some members at a time."""
        for first_sample in range(0, len(self.smoothed_paths), MEMBERS_PER_PIECE):
            yield self.piece(first_sample // MEMBERS_PER_PIECE, days)

    def piece(self, number: int, days: int) -> Members:
        """Return the piece of that number, which begins with the member `number * MEMBERS_PER_PIECE`."""
        first_sample = number * MEMBERS_PER_PIECE
        samples = np.arange(first_sample, min(first_sample + MEMBERS_PER_PIECE, len(self.smoothed_paths)))
        for_years, for_hours = np.random.default_rng([*self._entropy, 1 + number]).spawn(2)
        near, origin = self._next_days, self._origin

        length = days + HALF_OF_81_DAYS
        paths = self._first_days[:, samples]
        if days > DAYS:
            assert self._later_days is not None
            paths = self._later_days.continued(paths, self.smoothed_paths[samples], length, for_years)
        adjusted, ap = paths[..., :length]

        dates = pd.date_range(self.weather.last_day + DAY, periods=length, unit="us")
        observed = adjusted * nearness(dates)
        past_flux = np.tile(near.past_flux[origin], (len(samples), 1))
        past_ap = np.full((len(samples), 1), near.past_ap[origin])
        three_hourly = near.real_days.draw(np.hstack([past_ap, ap[:, : days + 1]]), for_hours)
        return Members(
            samples,
            dates[:days],
            f107_obs=observed[:, :days],
            f107_adj=adjusted[:, :days],
            f107_obs_center81=centred_81_day_mean(np.hstack([past_flux, observed])),
            ap=daily_ap(three_hourly),
            three_hourly=three_hourly,
        )
