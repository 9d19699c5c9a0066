"""The data of ROC curves and reliability diagrams, shared by the Matplotlib plots and the HTML reports."""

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
    """The ROC curve, the reliability diagram and the scores of one set of forecasts.

    Attributes
    ----------
    name
        The label of the curves, such as a flare class or the name of a method.
    roc
        One row for each alert `threshold`, highest first, with its `false_alarm_rate` and `recall`. The table
        is empty if all the cases had the same outcome.
    bins
        The points of the reliability diagram. See `reliability`.
    scores
        The confusion matrix and every score, by name.
    """

    name: str
    roc: pd.DataFrame
    bins: pd.DataFrame
    scores: dict[str, float]


def skill_curves(cases: pd.DataFrame, by: str) -> list[SkillCurves]:
    """Return the ROC curve and reliability diagram for each value of the column `by`, such as each method.

    `cases` has the columns `probability`, `alert`, `happened` and `group` (the region or solar rotation). If
    a method was run with several random seeds, only the first seed is used.
    """
    curves = []
    for name, rows in cases.groupby(by, sort=False):
        if "seed" in rows:
            rows = rows[rows["seed"] == rows["seed"].iloc[0]]
        scores = score(rows["happened"].to_numpy(), rows["probability"].to_numpy(), rows["alert"].to_numpy())
        curves.append(SkillCurves(str(name), _roc(rows), reliability(rows), scores))
    return curves


def reliability(cases: pd.DataFrame) -> pd.DataFrame:
    """Return the points of a reliability diagram, with one row for each bin of forecast probability.

    The columns are the number of `cases`, their mean forecast `probability`, the `observed` frequency of
    flares, and that frequency's 95% confidence interval from `low` to `high`.
    """
    rows = []
    for _, in_bin in cases.groupby(_reliability_bins(cases["probability"].to_numpy())):
        low, high = frequency_interval(in_bin["happened"].to_numpy(), in_bin["group"].to_numpy())
        rows.append((len(in_bin), in_bin["probability"].mean(), in_bin["happened"].mean(), low, high))
    return pd.DataFrame(rows, columns=["cases", "probability", "observed", "low", "high"])


def _reliability_bins(probability: np.ndarray) -> np.ndarray:
    """Return the bin of each forecast.

    Neighbouring bins are joined until the probabilities in each bin predict at least three flares and three
    quiet cases. The outcomes play no part, so they cannot bias the diagram.
    """
    narrow_bins = np.searchsorted(_BIN_EDGES, probability)
    expected_flares = np.bincount(narrow_bins, probability)
    expected_quiet = np.bincount(narrow_bins) - expected_flares
    expected = np.column_stack([expected_flares, expected_quiet])

    joined_bins = np.zeros(len(expected), np.int64)
    start = 0
    for narrow_bin in range(1, len(expected)):
        in_open_bin = expected[start:narrow_bin].sum(axis=0)
        in_higher_bins = expected[narrow_bin:].sum(axis=0)
        if min(*in_open_bin, *in_higher_bins) >= _FEWEST_EXPECTED:
            start = narrow_bin
        joined_bins[narrow_bin] = start
    return joined_bins[narrow_bins]


def probability_limits(curves: Sequence[SkillCurves]) -> tuple[float, float]:
    """Return the lowest and highest probability for the axes of a reliability diagram.

    The limits show every bin with a margin. Observed frequencies of 0 and 1 are ignored, because the axes are
    in log odds and cannot show them.
    """
    bins = pd.concat(curve.bins for curve in curves)
    observed = bins["observed"]
    values = np.append(bins["probability"], observed[observed.between(0, 1, "neither")])
    lowest = np.clip(values.min() / 3, PROBABILITY_TICKS[0] / 2, 0.05)
    highest = np.clip(1 - (1 - values.max()) / 2, 0.55, 0.997)
    return lowest, highest


def _roc(cases: pd.DataFrame) -> pd.DataFrame:
    """Return the false-alarm rate and recall of alerts at each distinct probability, highest threshold first."""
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
