"""Alert thresholds for every size and horizon of the grid, from held-out forecasts."""

import numpy as np
import pandas as pd

from heliaster.flares.methods.rate.grid import happened, hazards
from heliaster.flares.methods.thresholds import rate_thresholds

RULES = ("hss", "tss")
SCOPES = ("region", "harp", "disk")
_LEVELS = 1 / (1 + np.exp(-np.linspace(-6, 4, 201)))


def best_thresholds(rates: np.ndarray, strongest: np.ndarray, times: np.ndarray, days: int) -> np.ndarray:
    """Return (rules, sizes, horizons) thresholds. The true skill statistic's follows the last `days`."""
    flared = happened(strongest).reshape(len(rates), -1)
    chances = -np.expm1(-hazards(rates)).reshape(flared.shape)
    heidke = [_best_heidke(chance, outcome) for chance, outcome in zip(chances.T, flared.T, strict=True)]
    true_skill = rate_thresholds(pd.DataFrame({"issue_time": times}), flared, days)
    return np.reshape([heidke, true_skill], (len(RULES), *rates.shape[1:]))


def _best_heidke(chance: np.ndarray, flared: np.ndarray) -> float:
    # Half of each outcome is its own forecast. That smooths the score where a few flares would decide it.
    outcome, levels = (flared + chance.astype(np.float64)) / 2, np.searchsorted(_LEVELS, chance, side="right")
    alerts, hits = (np.bincount(levels, w, len(_LEVELS) + 1)[:0:-1].cumsum()[::-1] for w in (None, outcome))
    by_chance = alerts * outcome.mean()
    skill = 2 * (hits - by_chance) / (alerts + outcome.sum() - 2 * by_chance + 1e-9)
    return float(_LEVELS[skill.argmax()]) if skill.max() > 0 else 0.5
