"""Summaries of ensemble members: each member's monthly means, and each day's mean or percentile over members."""

import numpy as np
import pandas as pd

from heliaster.cycle.futures.indices import Futures
from heliaster.cycle.futures.members import MemberGenerator
from heliaster.cycle.futures.next_days import days_after
from heliaster.cycle.futures.sunspots import PATHS, with_history
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.record import SMOOTHING_LAG, Record, smooth
from heliaster.cycle.space_weather import DAY, SPOTS_PER_SFU, SpaceWeather, distance_factor

# After the first 45 days, each statistic pools every third day of a 30-day window, to reduce sampling noise.
_WINDOW_DAYS, _DAY_STEP = 30, 3


def trajectories(
    record: Record, weather: SpaceWeather, futures: Futures, last_month: pd.Period, samples: int, seed: int
) -> dict[str, np.ndarray]:
    """Return the monthly values of `samples` ensemble members, from the end of `record` to `last_month`.

    `ssn_monthly`, `f107_obs_monthly` and `ap_monthly` are monthly means, which include any days already observed.
    `ssn`, `f107_obs` and `ap` are their 13-month smoothed values. Each has the shape (samples, months).
    """
    # Smoothing needs six more months at each end.
    months = pd.period_range(record.as_of + 1 - SMOOTHING_LAG, last_month + SMOOTHING_LAG)
    generator = MemberGenerator(weather, days_after(weather), futures, samples, seed)
    pieces: dict[str, list[np.ndarray]] = {"f107_obs": [], "f107_adj": [], "ap": []}
    for members in generator.pieces((months[-1].end_time - weather.last_day).days):
        for name, means in pieces.items():
            means.append(_monthly_means(weather.daily[name], getattr(members, name), months))
    monthly = {name: np.vstack(means) for name, means in pieces.items()}

    # Members have no daily sunspots, so a month's sunspot anomaly is taken to be proportional to its F10.7 anomaly.
    paths = futures.between(months[SMOOTHING_LAG], months[-1]).paths
    flux_departures = monthly.pop("f107_adj")[:, SMOOTHING_LAG:] - paths["f107_obs"][generator.smoothed_paths]
    ssn = np.maximum(paths["ssn"][generator.smoothed_paths] + SPOTS_PER_SFU * flux_departures, 0)
    monthly = {"ssn": with_history(record.monthly.to_numpy()[-SMOOTHING_LAG:], ssn)} | monthly

    smoothed = {name: smooth(means) for name, means in monthly.items()}
    return smoothed | {
        f"{name}_monthly": means[:, SMOOTHING_LAG:-SMOOTHING_LAG] for name, means in monthly.items()
    }


def _monthly_means(observed: pd.Series, coming: np.ndarray, months: pd.PeriodIndex) -> np.ndarray:
    """Return the means over `months` of the `observed` days followed by each member's `coming` days."""
    lengths = months.days_in_month.to_numpy()
    days = with_history(observed.loc[months[0].start_time :].to_numpy(), coming)[:, -lengths.sum() :]
    return np.add.reduceat(days, np.cumsum(lengths) - lengths, axis=1) / lengths


def predicted_days(
    weather: SpaceWeather, futures: Futures, last_day: pd.Timestamp, percentile: float | None
) -> pd.DataFrame:
    """Return the predicted `ssn`, `f107_obs`, `f107_adj` and `ap` for each day after `weather`, up to `last_day`.

    The prediction is the `percentile` of a single day's value over all members, or their mean if `percentile` is
    None. The sunspot number is that statistic of the smoothed paths.
    """

    def statistic(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
        return values.mean(axis) if percentile is None else np.percentile(values, percentile, axis)

    coming_days = days_after(weather)
    first_days = coming_days.means() if percentile is None else coming_days.percentiles([percentile])
    dates = pd.date_range(weather.last_day + DAY, last_day, unit="us")
    window_starts = np.arange(DAYS, len(dates), _WINDOW_DAYS)
    window_days = window_starts[:, None] + np.arange(0, _WINDOW_DAYS, _DAY_STEP)

    pieces: dict[str, list[np.ndarray]] = {"f107_adj": [], "ap": []}
    for members in MemberGenerator(weather, coming_days, futures, PATHS, seed=0).pieces(
        window_days.max() + 1
    ):
        for name, windows in pieces.items():
            windows.append(getattr(members, name)[:, window_days].astype(np.float32))
    positions = np.append(np.arange(DAYS), window_days.mean(axis=1))
    days = pd.DataFrame(index=dates)
    for name, windows in pieces.items():
        values = np.append(first_days[name], statistic(np.concatenate(windows), axis=(0, 2)))
        days[name] = np.interp(np.arange(len(dates)), positions, values)
    monthly_ssn = Futures(futures.months, {"ssn": statistic(futures.paths["ssn"], axis=0)[None]})
    (daily_ssn,) = monthly_ssn.by_day("ssn", np.array([0]), dates)
    return days.assign(f107_obs=days["f107_adj"] * distance_factor(dates), ssn=daily_ssn)
