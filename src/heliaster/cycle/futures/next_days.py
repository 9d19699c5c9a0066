"""The first days after an origin: every path that they can take, and the statistics of all those paths."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.cycle.futures.three_hourly import STORM_AP, RealDays, nearest_level
from heliaster.cycle.methods.daily.distribution import Distribution
from heliaster.cycle.methods.daily.regression import FEWEST_DAYS, distributions
from heliaster.cycle.methods.daily.yearly_ridge import DAYS, LEADS
from heliaster.cycle.space_weather import (
    DAY,
    HALF_OF_81_DAYS,
    THREE_HOURLY,
    SpaceWeather,
    centred_81_day_mean,
    nearness,
    without_bursts,
)
from heliaster.errors import InputError

# The edges of bins of probability, which get narrow towards the rare high values that make storms.
_SHARE_EDGES = 1 - np.linspace(1, 0, 41) ** 2.5
_FEWEST_DRAWN = 100


@dataclass(frozen=True)
class NextDays:
    """The `LEADS` days after some origins of one year. Arrays have a row for each origin.

    Attributes
    ----------
    adjusted_flux, ap : the paths. Paths of the same number come from the same past days.
    nearness : observed over adjusted flux on each coming day, (origins, LEADS).
    past_flux : the observed flux of the 40 days that end with each origin, without bursts, (origins, 40).
    past_ap : the Ap of each origin. Where it is NaN, nothing is said of the Ap to come.
    real_days : the days before that year, which give the three-hourly values.
    """

    origins: pd.DatetimeIndex
    adjusted_flux: Distribution
    ap: Distribution
    nearness: np.ndarray
    past_flux: np.ndarray
    past_ap: np.ndarray
    real_days: RealDays

    def means(self) -> dict[str, np.ndarray]:
        """Return the mean of `f107_obs`, `f107_adj`, `f107_obs_center81` and `ap`, each (origins, DAYS)."""
        adjusted = self.adjusted_flux.mean()
        observed = adjusted * self.nearness
        return {
            "f107_obs": observed[:, :DAYS],
            "f107_adj": adjusted[:, :DAYS],
            "f107_obs_center81": centred_81_day_mean(np.hstack([self.past_flux, observed])),
            "ap": self._where_ap_is_known(self.ap.mean()[:, :DAYS]),
        }

    def percentiles(self, percentiles: list[float]) -> dict[str, np.ndarray]:
        """Return the `percentiles` of `f107_obs`, `f107_adj` and `ap`, each (percentiles, origins, DAYS)."""
        shares = np.divide(percentiles, 100)
        adjusted = self.adjusted_flux.quantiles(shares)
        return {
            "f107_obs": adjusted * self.nearness[:, :DAYS],
            "f107_adj": adjusted,
            "ap": self._where_ap_is_known(self.ap.quantiles(shares)),
        }

    def storm_chances(self) -> dict[str, np.ndarray]:
        """Return the share of paths with a storm of G1 or more, and of G3 or more, each (origins, DAYS).

        chance = sum over Ap of P(Ap) P(storm | Ap), where the last is the share among real days of that Ap.
        """
        bin_middles = (_SHARE_EDGES[:-1] + _SHARE_EDGES[1:]) / 2
        ap = nearest_level(self.ap.quantiles(bin_middles))
        chances = {}
        for name, storm_ap in STORM_AP.items():
            storm_shares = self.real_days.storm_shares(storm_ap).take(ap)
            chances[name] = self._where_ap_is_known(np.tensordot(np.diff(_SHARE_EDGES), storm_shares, axes=1))
        return chances

    def sample(self, origin: int, count: int, generator: np.random.Generator) -> np.ndarray:
        """Return `count` equally likely paths of the adjusted flux and Ap after one origin: (2, count, LEADS)."""
        # Among few paths, ranks are too coarse to keep a path's shape. So few paths are the first of a larger draw.
        drawn = max(count, _FEWEST_DRAWN)
        chosen = np.resize(generator.permutation(len(self.ap.errors)), drawn)
        return np.array(
            [index.sample(origin, chosen, generator)[:count] for index in (self.adjusted_flux, self.ap)]
        )

    def _where_ap_is_known(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(self.past_ap)[:, None], np.nan, values)


def require_origins(weather: SpaceWeather, origins: pd.DatetimeIndex) -> None:
    """Refuse origins, given in order, that lie outside the days from which `weather` allows a forecast."""
    earliest = weather.observed.index[FEWEST_DAYS]
    if not earliest <= origins[0] <= weather.last_day:
        raise InputError(
            f"{weather.source}: allows forecasts as of {earliest.date()} to {weather.last_day.date()}, and "
            f"{origins[0].date()} is outside that. Choose a day within it, or give a newer file."
        )


def next_days(weather: SpaceWeather, origins: pd.DatetimeIndex) -> Iterator[NextDays]:
    """Yield the coming days of the `origins` of each year, from only what was known at each origin."""
    require_origins(weather, origins)
    days = weather.until(origins[-1]).filled()
    dates = pd.DatetimeIndex(days.index)
    flux_windows = sliding_window_view(without_bursts(days["f107_obs"].to_numpy(), later=0), HALF_OF_81_DAYS)
    nearness_windows = sliding_window_view(nearness(pd.date_range(dates[0], dates[-1] + LEADS * DAY)), LEADS)
    three_hourly = days[THREE_HOURLY].dropna()

    yearly_distributions = distributions(days, dates.get_indexer(origins))
    for year, (adjusted_flux, ap) in zip(origins.year.unique(), yearly_distributions, strict=True):
        origins_of_year = origins[origins.year == year]
        places = dates.get_indexer(origins_of_year)
        yield NextDays(
            origins_of_year,
            adjusted_flux,
            ap,
            nearness=nearness_windows[places + 1],
            past_flux=flux_windows[places + 1 - HALF_OF_81_DAYS],
            past_ap=days["ap"].to_numpy()[places],
            real_days=RealDays(three_hourly.loc[: str(year - 1)].to_numpy()),
        )


def days_after(weather: SpaceWeather) -> NextDays:
    """Return the days after the last of `weather`."""
    return next(next_days(weather, pd.DatetimeIndex([weather.last_day])))
