"""Score the ensemble's first 30 days, set its 15-year members beside the record, and draw five beside real cycles.

python scripts/score_cycle_ensemble.py SW-All.txt cycle-members.png
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from heliaster import cycle
from heliaster.cli.output import show

PERIODS = [("1975-01-01", "2009-11-30"), ("2010-01-01", "2025-12-31")]
LONG_RUN_ORIGINS = ["1991-06-30", "2008-12-31", "2019-12-31", "2025-07-20"]
REAL_MINIMA = ["1964-10", "1976-03", "1986-09", "1996-08", "2008-12"]
EQUINOX_MONTHS, SOLSTICE_MONTHS = [3, 4, 9, 10], [6, 7, 12, 1]
CYCLE_DAYS = 4200


def crps(members: np.ndarray, outcomes: np.ndarray) -> float:
    """Return the mean continuous ranked probability score of `members`, (origins, members, days).

    CRPS = mean |member - outcome| - mean |member - other member| / 2
    """
    count = members.shape[1]
    rank_weights = (2 * np.arange(count) - count + 1)[:, None] / count
    half_spread = (np.sort(members, axis=1) * rank_weights).mean()
    return float(np.abs(members - outcomes[:, None]).mean() - half_spread)


def thirty_days(weather: cycle.SpaceWeather) -> None:
    """Print the daily CRPS, and how often the 90% ranges of the 30-day mean and of the highest day held."""
    rows = []
    for start, end in PERIODS:
        futures = cycle.ensemble(weather, start=start, end=end, days=30)
        for name in ("f107_obs", "ap"):
            members = futures.table[name].to_numpy(float).reshape(len(futures.origins), futures.samples, 30)
            outcomes = np.array([weather.daily[name].loc[origin:].iloc[1:31] for origin in futures.origins])
            row = {"from": start, "index": name, "origins": len(outcomes), "crps": crps(members, outcomes)}
            for statistic in (np.mean, np.max):
                low, high = np.percentile(statistic(members, axis=2), [5, 95], axis=1)
                outcome = statistic(outcomes, axis=1)
                row[f"{statistic.__name__} held"] = np.mean((low <= outcome) & (outcome <= high))
            rows.append(row)
    show(pd.DataFrame(rows), "30 days", {"crps": ".2f", "mean held": ".0%", "max held": ".0%"})


def by_member(futures: cycle.Ensemble, name: str) -> pd.DataFrame:
    """Return one column of an ensemble with a row for each day and a column for each member."""
    values = futures.table[name].to_numpy(float).reshape(futures.samples, futures.days)
    return pd.DataFrame(values.T, pd.DatetimeIndex(futures.table["date"][: futures.days]))


def climate(flux: pd.DataFrame, ap: pd.DataFrame) -> dict[str, float]:
    """Return the statistics of daily values that have a column for each member."""
    at_equinoxes = ap[ap.index.month.isin(EQUINOX_MONTHS)].mean(axis=None)
    at_solstices = ap[ap.index.month.isin(SOLSTICE_MONTHS)].mean(axis=None)
    lowest_months = flux.resample("MS").mean().iloc[1:-1].min()
    return {
        "days a year with Ap >= 50": (ap >= 50).mean(axis=None) * 365.25,
        "share with mean Ap 7 to 18": ap.mean().between(7, 18).mean(),
        "equinox ratio": at_equinoxes / at_solstices,
        "share with a month < 63": (lowest_months < 63).mean(),
        "lowest month": lowest_months.min(),
    }


def fifteen_years(weather: cycle.SpaceWeather) -> None:
    """Print the storm rates and extremes of 15-year members beside those of the observed record."""
    rows = {"the record": climate(weather.daily[["f107_obs"]], weather.daily[["ap"]])}
    for origin in LONG_RUN_ORIGINS:
        futures = cycle.ensemble(weather, as_of=origin, years=15, samples=1000, offline=True)
        rows[origin] = climate(by_member(futures, "f107_obs"), by_member(futures, "ap"))
    table = pd.DataFrame(rows).T
    show(table.reset_index(names="as of"), "15 years", dict.fromkeys(table, ".2f"))


def draw_beside_real_cycles(weather: cycle.SpaceWeather, path: str) -> None:
    """Draw five real cycles, and the next whole cycle of the first five members, each from its minimum."""
    futures = cycle.ensemble(weather, as_of=LONG_RUN_ORIGINS[-1], years=22, samples=5, offline=True)
    flux, ap = by_member(futures, "f107_obs"), by_member(futures, "ap")
    minima = flux.rolling(365, center=True).mean().loc["2028":"2034"].idxmin()
    figure = Figure(figsize=(11, 9), layout="constrained")
    panels = figure.subplots(5, 2, sharex=True, sharey=True)
    for sample, (left, right) in enumerate(panels):
        real = weather.daily.loc[REAL_MINIMA[sample] :]
        member = pd.DataFrame({"f107_obs": flux[sample], "ap": ap[sample]}).loc[minima[sample] :]
        for axes, days, title in ((left, real, "Observed"), (right, member, f"Member {sample}")):
            years = np.arange(CYCLE_DAYS) / 365.25
            axes.plot(years, days["f107_obs"].iloc[:CYCLE_DAYS], lw=0.4, label="F10.7 in sfu")
            axes.plot(years, days["ap"].iloc[:CYCLE_DAYS], lw=0.4, label="Ap")
            axes.set_title(f"{title}, from {days.index[0]:%Y-%m}", fontsize="medium")
    panels[0, 0].legend(frameon=False)
    figure.supxlabel("Years from the minimum", fontsize="medium")
    figure.savefig(path, dpi=100)


def main(space_weather: str, picture: str) -> None:
    weather = cycle.read_space_weather(space_weather)
    thirty_days(weather)
    fifteen_years(weather)
    draw_beside_real_cycles(weather, picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
