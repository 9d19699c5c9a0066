"""Single months and days about the smoothed futures. Both start from the present, by way of the daily forecast."""

import numpy as np
import pandas as pd

from heliaster.cycle.futures.indices import Futures, continued, stretches
from heliaster.cycle.methods.daily.regression import about_the_middle, forecast_days
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.record import SMOOTHING_LAG, smooth_series
from heliaster.cycle.space_weather import DAY, SpaceWeather, nearness

# Scatter grows with the excess over these.
_FLOORS = {"ssn": 0, "f107_obs": 60, "ap": 0}
_HANDOVER_DAYS = 81


def monthly_means(
    futures: Futures, observed: pd.DataFrame, generator: np.random.Generator
) -> dict[str, np.ndarray]:
    """Return monthly means about each path, with the scatter of a random stretch of the `observed` ones.

    `futures` begins with the last observed month, whose departure the stretches start from. It is left out.
    """
    members = len(futures.paths["ssn"])
    places = stretches(len(observed) - 2 * SMOOTHING_LAG, members, len(futures.months), generator)
    result = {}
    for name, paths in futures.paths.items():
        excess = (observed[name].ffill() - _FLOORS[name]).clip(lower=0)
        scatter = (np.sqrt(excess) - np.sqrt(smooth_series(excess))).dropna().to_numpy()
        roots = np.sqrt(np.maximum(paths - _FLOORS[name], 0))
        present = np.sqrt(excess.reindex(futures.months[:1]).to_numpy()) - roots[:, :1]
        roots = roots[:, 1:] + continued(scatter, places, np.nan_to_num(present), lag=1)
        result[name] = _FLOORS[name] + np.maximum(roots, 0) ** 2
    return result


def start_from_the_present(
    monthly: dict[str, np.ndarray], months: pd.PeriodIndex, weather: SpaceWeather
) -> None:
    """Centre the first monthly means of F10.7 and Ap on the observed days and the daily forecast, in place."""
    ahead = _next_days(weather, 50)
    days = pd.concat([weather.daily[ahead.columns].iloc[-31:], ahead])
    by_month = pd.DatetimeIndex(days.index).to_period("M")
    for place, month in enumerate(months[:3]):
        own = days[by_month == month]
        covered = len(own) / month.days_in_month
        unseen = 1 - (own.index <= weather.last_day).sum() / month.days_in_month
        for name in ahead if len(own) else ():
            values = monthly[name][:, place]
            centre = covered * own[name].mean() + (1 - covered) * values.mean()
            monthly[name][:, place] = centre * (1 + unseen * (values / values.mean() - 1))


def predicted_days(
    futures: Futures, weather: SpaceWeather, percentile: float, generator: np.random.Generator
) -> pd.DataFrame:
    """Return `ssn`, `f107_obs` and `ap` for every day after the last observed one, at a single day's `percentile`.

    The first days are the daily forecast. Its last departure from the cycle's values then fades.
    """
    # Monthly rows stand on the first of the month, so one more day is needed to reach the end of the last.
    dates = pd.date_range(weather.last_day + DAY, (futures.months[-1] + 1).start_time, unit="us")
    ahead, middles = _next_days(weather, percentile), futures.months.to_timestamp().to_julian_date() + 14.7

    def by_day(monthly: np.ndarray) -> np.ndarray:
        return np.interp(dates.to_julian_date(), middles, monthly)

    days = {"ssn": by_day(np.percentile(futures.paths["ssn"], percentile, axis=0))}
    # A smoothed flux has no yearly swing, so it counts as adjusted.
    for name, column, scale in (("f107_obs", "f107_adj", nearness(dates)), ("ap", "ap", 1)):
        paths, floor = futures.paths[name], _FLOORS[name]
        ratios = _day_ratios(weather.daily[column] - floor, len(paths), generator)
        spread = np.percentile(floor + (paths - floor) * ratios[:, None], [percentile], axis=0)
        values = scale * by_day(about_the_middle(spread, np.median(paths, axis=0), [percentile])[0])
        fade = np.exp(-np.arange(1, len(values) - DAYS + 1) / _HANDOVER_DAYS)
        departure = ahead[name].iloc[-1] / max(values[DAYS - 1], 1)
        days[name] = np.append(ahead[name], values[DAYS:] * departure**fade)
    return pd.DataFrame(days, dates)


def _next_days(weather: SpaceWeather, percentile: float) -> pd.DataFrame:
    forecasts = forecast_days(weather, np.array([len(weather.observed) - 1]), [percentile])
    dates = pd.date_range(weather.last_day + DAY, periods=DAYS)
    return pd.DataFrame({name: values.ravel() for name, values in forecasts.items()}, dates)


def _day_ratios(excess: pd.Series, count: int, generator: np.random.Generator) -> np.ndarray:
    """Return a fair sample of a day's value over the mean of the year around it."""
    ratios = (excess / excess.rolling(365, center=True).mean().clip(lower=1)).dropna()
    return generator.permutation(np.quantile(ratios, (np.arange(count) + 0.5) / count))
