"""Score the daily forecast on 2010 to 2025: beside simple forecasts, beside SWPC's outlooks, and its storm chances.

python scripts/score_cycle_daily.py SW-All.txt swpc_27day_2020_2023.csv
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from heliaster import cycle
from heliaster.cli.output import show
from heliaster.cycle.daily_forecasting import LEAD_GROUPS
from heliaster.cycle.futures.three_hourly import STORM_AP
from heliaster.cycle.space_weather import DAY, THREE_HOURLY

CHANCE_EDGES = [0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.4, 1]


def plain_ridge(values: pd.Series, origins: pd.Index) -> np.ndarray:
    """Regress each lead on the logarithms of the last 60 days and longer means, with the cases before 2010."""
    logs = np.log(values + 2)
    means = [logs.rolling(span).mean() for span in (81, 162, 365)]
    inputs = pd.concat([logs.shift(range(60)), *means], axis=1).dropna()
    known = inputs.loc[:"2009-11-15"]
    targets = logs.shift(range(-1, -46, -1)).loc[known.index]
    ridge = Ridge().fit(known.to_numpy(), targets)
    # The exponential of a forecast logarithm is too low on average, so it is scaled by the mean training ratio.
    bias_factors = np.exp(targets - ridge.predict(known.to_numpy())).mean().to_numpy()
    log_forecasts = ridge.predict(inputs.loc[origins].to_numpy())
    return (np.exp(log_forecasts) * bias_factors - 2).ravel()


def beside_simple_forecasts(weather: cycle.SpaceWeather) -> None:
    """Print the RMSE of the daily forecast beside a plain ridge regression, the last value and the 81-day mean."""
    ours = cycle.daily(weather, start="2010-01-01", end="2025-12-31", every="7d")
    days, as_of = ours.space_weather.daily, pd.DatetimeIndex(ours.table["as_of"])
    others = {
        "plain ridge": lambda values: plain_ridge(values, as_of.unique()),
        "last value": lambda values: values[as_of].to_numpy(),
        "81-day mean": lambda values: values.rolling(81).mean()[as_of].to_numpy(),
    }
    scores = ours.scores().rename(columns={"rmse": "Heliaster"})
    for label, forecast in others.items():
        table = ours.table.assign(**{name: forecast(days[name]) for name in ("f107_obs", "ap")})
        scores[label] = replace(ours, table=table).scores()["rmse"]
    show(scores, "RMSE, and the coverage of Heliaster's band", dict.fromkeys(scores.columns[3:], ".2f"))


def beside_swpc(weather: cycle.SpaceWeather, path: str) -> None:
    """Print the RMSE beside SWPC's 27-day outlooks. These come out early in the day, so ours start a day before."""
    swpc = pd.read_csv(path)
    swpc["as_of"] = (pd.to_datetime(swpc["issued"]) - DAY).dt.strftime("%Y-%m-%d")
    ours = cycle.daily(weather, start=swpc["as_of"].min(), end=swpc["as_of"].max(), every=1).verified()
    cases = ours.merge(swpc, on=["as_of", "date"], suffixes=("", "_swpc"))
    rows = []
    for name in ("f107_obs", "ap"):
        for first, last in [*LEAD_GROUPS[:3], (1, 27)]:
            group = cases[cases["lead"].between(first, last)]
            errors = group[[name, f"{name}_swpc"]].sub(group[f"{name}_observed"], axis=0)
            heliaster, issued = np.sqrt((errors**2).mean())
            rows.append((name, f"{first} to {last}", len(group), heliaster, issued, 1 - heliaster / issued))
    scores = pd.DataFrame(rows, columns=["index", "days_ahead", "cases", "Heliaster", "SWPC", "lower by"])
    title = f"RMSE on {cases['as_of'].nunique()} outlooks"
    show(scores, title, {"Heliaster": ".2f", "SWPC": ".2f", "lower by": ".1%"})


def storm_chances(weather: cycle.SpaceWeather, start: str = "2010-01-01", end: str = "2025-12-31") -> None:
    """Print the Brier skill and the reliability of the storm probabilities.

    The reference forecast is the fraction of storm days in the scored years themselves, which no forecaster could
    know.
    """
    table = cycle.daily(weather, start=start, end=end, every=1).verified()
    highest_ap = weather.observed[THREE_HOURLY].max(axis=1)[pd.DatetimeIndex(table["date"])].to_numpy()
    for name, storm_ap in STORM_AP.items():
        cases = pd.DataFrame({"lead": table["lead"], "chance": table[name], "storm": highest_ap >= storm_ap})
        cases["squared_error"] = (cases["chance"] - cases["storm"]) ** 2
        leads = cases.groupby(pd.cut(cases["lead"], [0, 1, 2, 3, 27, 45]))
        skill = 1 - leads["squared_error"].mean() / leads["storm"].var()
        show(skill.reset_index(name="Brier skill"), f"{name} beside climatology", {"Brier skill": ".3f"})
        for last_lead in (3, 45):
            near = cases[cases["lead"] <= last_lead]
            bins = near.groupby(pd.cut(near["chance"], CHANCE_EDGES, include_lowest=True).rename("bin"))
            reliability = bins.agg(
                cases=("storm", "size"), forecast=("chance", "mean"), observed=("storm", "mean")
            )
            title = f"Reliability of {name} up to {last_lead} days ahead"
            show(reliability.reset_index(), title, {"forecast": ".1%", "observed": ".1%"})


def main(space_weather: str, outlooks: str) -> None:
    weather = cycle.read_space_weather(space_weather)
    beside_simple_forecasts(weather)
    beside_swpc(weather, outlooks)
    storm_chances(weather)


if __name__ == "__main__":
    main(*sys.argv[1:])
