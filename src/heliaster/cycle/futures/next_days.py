"""The joint distribution of F10.7 and Ap over the first 85 days after an origin, and its statistics."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from heliaster.cycle.futures.three_hourly import STORM_AP, ObservedDays, nearest_level
from heliaster.cycle.methods.daily.distribution import Distribution
from heliaster.cycle.methods.daily.regression import MIN_DAYS, distributions
from heliaster.cycle.methods.daily.yearly_ridge import DAYS, LEADS
from heliaster.cycle.space_weather import (
    DAY,
    HALF_OF_81_DAYS,
    THREE_HOURLY,
    SpaceWeather,
    centred_81_day_mean,
    distance_factor,
    without_bursts,
)
from heliaster.errors import InputError

# Bins of cumulative probability for integrating over Ap. They narrow towards the rare high values that make storms.
_PROBABILITY_EDGES = 1 - np.linspace(1, 0, 41) ** 2.5
_MIN_DRAWN = 100


@dataclass(frozen=True)
class NextDays:
    """The distribution of F10.7 and Ap on the 85 days after each of several origins in one calendar year.

    Attributes
    ----------
    origins
        The last observed days. Each array has a row for each origin.
    adjusted_flux, ap
        The possible paths of F10.7 at 1 AU and of Ap. Paths with the same index take their errors from the same
        past days, which keeps the two indices correlated.
    distance_factor
        The ratio of observed to adjusted F10.7 on each future day, of shape (origins, LEADS).
    past_flux
        The observed F10.7, without radio bursts, of the 40 days that end with each origin, of shape (origins,
        40).
    past_ap
        The Ap on each origin. Where it is NaN, Ap and storms are not forecast.
    observed_days
        The observed days before that year, from which three-hourly ap is drawn.
    """

    origins: pd.DatetimeIndex
    adjusted_flux: Distribution
    ap: Distribution
    distance_factor: np.ndarray
    past_flux: np.ndarray
    past_ap: np.ndarray
    observed_days: ObservedDays

    def means(self) -> dict[str, np.ndarray]:
        """Return the expected `f107_obs`, `f107_adj`, `f107_obs_center81` and `ap`, each (origins, DAYS)."""
        adjusted = self.adjusted_flux.mean()
        observed = adjusted * self.distance_factor
        return {
            "f107_obs": observed[:, :DAYS],
            "f107_adj": adjusted[:, :DAYS],
            "f107_obs_center81": centred_81_day_mean(np.hstack([self.past_flux, observed])),
            "ap": self._where_ap_is_known(self.ap.mean()[:, :DAYS]),
        }

    def percentiles(self, percentiles: list[float]) -> dict[str, np.ndarray]:
        """Return each day's `percentiles` of `f107_obs`, `f107_adj` and `ap`, each (percentiles, origins, DAYS)."""
        shares = np.divide(percentiles, 100)
        adjusted = self.adjusted_flux.quantiles(shares)
        return {
            "f107_obs": adjusted * self.distance_factor[:, :DAYS],
            "f107_adj": adjusted,
            "ap": self._where_ap_is_known(self.ap.quantiles(shares)),
        }

    def storm_chances(self) -> dict[str, np.ndarray]:
        """Return the probabilities of a storm of at least G1 and of at least G3, each of shape (origins, DAYS).

        P(storm) is the sum over daily Ap of P(Ap) P(storm given Ap). The second factor is the fraction of
        observed days with that Ap that had such a storm.
        """
        bin_middles = (_PROBABILITY_EDGES[:-1] + _PROBABILITY_EDGES[1:]) / 2
        ap = nearest_level(self.ap.quantiles(bin_middles))
        chances = {}
        for name, storm_ap in STORM_AP.items():
            storm_fractions = self.observed_days.storm_fractions(storm_ap).take(ap)
            chances[name] = self._where_ap_is_known(
                np.tensordot(np.diff(_PROBABILITY_EDGES), storm_fractions, axes=1)
            )
        return chances

    def sample(self, origin: int, count: int, generator: np.random.Generator) -> np.ndarray:
        """Draw `count` equally likely paths of adjusted F10.7 and Ap, as (2, count, LEADS).

        `origin` is an index into `origins`.
        """
        # Ranks among only a few paths are too coarse to preserve a path's shape, so at least 100 are drawn.
        drawn = max(count, _MIN_DRAWN)
        chosen = np.resize(generator.permutation(len(self.ap.errors)), drawn)
        return np.array(
            [index.sample(origin, chosen, generator)[:count] for index in (self.adjusted_flux, self.ap)]
        )

    def _where_ap_is_known(self, values: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(self.past_ap)[:, None], np.nan, values)


def require_origins(weather: SpaceWeather, origins: pd.DatetimeIndex) -> None:
    """Raise `InputError` unless the first of `origins` lies within `weather` and has 12 years of days before it."""
    earliest = weather.observed.index[MIN_DAYS]
    if not earliest <= origins[0] <= weather.last_day:
        raise InputError(
            f"{weather.source}: this record allows daily forecasts as of {earliest.date()} to "
            f"{weather.last_day.date()}, but {origins[0].date()} is outside that range. "
            "Choose a day in the range, or give a newer file."
        )


def next_days(weather: SpaceWeather, origins: pd.DatetimeIndex) -> Iterator[NextDays]:
    """Yield a `NextDays` for each calendar year of `origins`. No forecast uses data from after its origin."""
    require_origins(weather, origins)
    days = weather.until(origins[-1]).filled()
    dates = pd.DatetimeIndex(days.index)
    flux_windows = sliding_window_view(without_bursts(days["f107_obs"].to_numpy(), later=0), HALF_OF_81_DAYS)
    distance_windows = sliding_window_view(
        distance_factor(pd.date_range(dates[0], dates[-1] + LEADS * DAY)), LEADS
    )
    three_hourly = days[THREE_HOURLY].dropna()

    yearly_distributions = distributions(days, dates.get_indexer(origins))
    for year, (adjusted_flux, ap) in zip(origins.year.unique(), yearly_distributions, strict=True):
        origins_of_year = origins[origins.year == year]
        positions = dates.get_indexer(origins_of_year)
        yield NextDays(
            origins_of_year,
            adjusted_flux,
            ap,
            distance_factor=distance_windows[positions + 1],
            past_flux=flux_windows[positions + 1 - HALF_OF_81_DAYS],
            past_ap=days["ap"].to_numpy()[positions],
            observed_days=ObservedDays(three_hourly.loc[: str(year - 1)].to_numpy()),
        )


def days_after(weather: SpaceWeather) -> NextDays:
    """Return the distribution of F10.7 and Ap on the 85 days after `weather` ends."""
    return next(next_days(weather, pd.DatetimeIndex([weather.last_day])))
