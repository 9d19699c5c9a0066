"""ROC curves and reliability bins, prepared once for Matplotlib's plots and the pages' charts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.flares.verification.intervals import frequency_interval
from heliaster.flares.verification.metrics import score

PROBABILITY_TICKS = (0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99)

# Each bin is about as wide as the others in log odds, so that 0.3% and 3% do not share one.
_BIN_EDGES = (0.001, 0.003, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99)
_FEWEST_EXPECTED = 3


@dataclass(frozen=True)
class SkillCurves:
    """What is drawn of one set of forecasts.

    Attributes
    ----------
    roc : the `false_alarm_rate` and the `recall` of alerts from each `threshold` up, highest first. It is empty
        if all cases had the same outcome.
    bins : as `reliability` returns them.
    scores : as `metrics.score` returns them.
    """

    name: str
    roc: pd.DataFrame
    bins: pd.DataFrame
    scores: dict[str, float]


def skill_curves(cases: pd.DataFrame, by: str) -> list[SkillCurves]:
    """Return the curves for each value of the column `by`. Of several seeds, the first is taken.

    `cases` has `probability`, `alert`, what `happened`, and the `group` of forecasts that share their luck.
    """
    curves = []
    for name, rows in cases.groupby(by, sort=False):
        if "seed" in rows:
            rows = rows[rows["seed"] == rows["seed"].iloc[0]]
        scores = score(rows["happened"].to_numpy(), rows["probability"].to_numpy(), rows["alert"].to_numpy())
        curves.append(SkillCurves(str(name), _roc(rows), reliability(rows), scores))
    return curves


def reliability(cases: pd.DataFrame) -> pd.DataFrame:
    """Return each bin's `cases`, mean `probability` and `observed` frequency, with its 95% `low` and `high`.

    Neighbouring bins are joined until the forecasts in each expect three flares and three quiet cases. The
    outcomes play no part in that.
    """
    narrow_bins = np.searchsorted(_BIN_EDGES, cases["probability"])
    flares = np.bincount(narrow_bins, cases["probability"])
    expected = np.column_stack([flares, np.bincount(narrow_bins) - flares])
    joined_bins = np.zeros(len(expected), np.int64)
    first = 0
    for place in range(1, len(expected)):
        before, after = expected[first:place].sum(axis=0), expected[place:].sum(axis=0)
        if min(*before, *after) >= _FEWEST_EXPECTED:
            first = place
        joined_bins[place] = first
    rows = []
    for _, in_bin in cases.groupby(joined_bins[narrow_bins]):
        low, high = frequency_interval(in_bin["happened"].to_numpy(), in_bin["group"].to_numpy())
        rows.append((len(in_bin), in_bin["probability"].mean(), in_bin["happened"].mean(), low, high))
    return pd.DataFrame(rows, columns=["cases", "probability", "observed", "low", "high"])


def probability_limits(curves: Sequence[SkillCurves]) -> tuple[float, float]:
    """Return the range of probabilities that shows every bin with a margin. Log odds cannot show 0 or 1."""
    bins = pd.concat(curve.bins for curve in curves)
    values = np.append(bins["probability"], bins["observed"][bins["observed"].between(0, 1, "neither")])
    lowest = np.clip(values.min() / 3, PROBABILITY_TICKS[0] / 2, 0.05)
    highest = np.clip(1 - (1 - values.max()) / 2, 0.55, 0.997)
    return lowest, highest


def _roc(cases: pd.DataFrame) -> pd.DataFrame:
    if cases["happened"].nunique() < 2:
        return pd.DataFrame(columns=["threshold", "false_alarm_rate", "recall"])
    at_each_threshold = cases.groupby("probability")["happened"].agg(["sum", "size"]).iloc[::-1]
    # The curve begins with no alert at all.
    hits = np.append(0, at_each_threshold["sum"].cumsum())
    false_alarms = np.append(0, at_each_threshold["size"].cumsum()) - hits
    return pd.DataFrame(
        {
            "threshold": np.append(np.inf, at_each_threshold.index),
            "false_alarm_rate": false_alarms / false_alarms[-1],
            "recall": hits / hits[-1],
        }
    )
