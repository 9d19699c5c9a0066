"""The probabilities at which alerts begin, chosen in training."""

import numpy as np
import pandas as pd

from heliaster.flares.forecasting.disk import FEWEST_TIMES
from heliaster.flares.methods.thresholds import rate_thresholds

_LEVELS = 1 / (1 + np.exp(-np.linspace(-6, 4, 201)))


def best_thresholds(
    held_out: np.ndarray, labels: np.ndarray, times: np.ndarray, days: int
) -> dict[str, np.ndarray]:
    """Return the (targets,) thresholds with the best true skill statistic, "tss", and the best Heidke skill, "hss".

    The first is the flare rate of the last `days`. The second needs `held_out` probabilities, and is left out if
    there are too few. Both arrays are (rows, targets), with NaN for what is not known.
    """
    thresholds = {"tss": rate_thresholds(pd.DataFrame({"issue_time": times}), labels, days)}
    if len(np.unique(times[~np.isnan(held_out).any(axis=1)])) >= FEWEST_TIMES:
        thresholds["hss"] = np.array(list(map(_best_heidke, held_out.T, labels.T)))
    return thresholds


def _best_heidke(probability: np.ndarray, flared: np.ndarray) -> float:
    known = ~np.isnan(probability + flared)
    probability, flared = probability[known].astype(np.float64), flared[known]
    # Half of each outcome is its own forecast. That smooths the score where a few flares would decide it.
    outcome = (flared + probability) / 2
    levels_reached = np.searchsorted(_LEVELS, probability, side="right")

    def from_each_level_up(weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(levels_reached, weights, len(_LEVELS) + 1)[:0:-1].cumsum()[::-1]

    alerts, hits = from_each_level_up(None), from_each_level_up(outcome)
    hits_by_chance = alerts * outcome.sum() / max(len(outcome), 1)
    skill = 2 * (hits - hits_by_chance) / (alerts + outcome.sum() - 2 * hits_by_chance + 1e-9)
    return float(_LEVELS[skill.argmax()]) if skill.max() > 0 else 0.5
