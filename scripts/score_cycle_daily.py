"""Score the daily forecast beside simple ones, from every seventh day of 2010 to 2025.

python scripts/score_cycle_daily.py SW-All.txt
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from heliaster import cycle
from heliaster.cli.output import show


def plain_ridge(values: pd.Series, origins: pd.Index) -> np.ndarray:
    """Regress each lead on the logarithms of the last 60 days and longer means, with the cases before 2010."""
    logs = np.log(values + 2)
    means = [logs.rolling(span).mean() for span in (81, 162, 365)]
    inputs = pd.concat([logs.shift(range(60)), *means], axis=1).dropna()
    known = inputs.loc[:"2009-11-15"]
    ridge = Ridge().fit(known.to_numpy(), logs.shift(range(-1, -46, -1)).loc[known.index])
    misses = np.exp(logs.shift(range(-1, -46, -1)).loc[known.index] - ridge.predict(known.to_numpy()))
    return (np.exp(ridge.predict(inputs.loc[origins].to_numpy())) * misses.mean().to_numpy() - 2).ravel()


def main(path: str) -> None:
    ours = cycle.daily(path, start="2010-01-01", end="2025-12-31", every="7d")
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


if __name__ == "__main__":
    main(*sys.argv[1:])
