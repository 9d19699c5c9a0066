"""Scores of probability and yes/no forecasts, and their spread when whole regions are resampled.

tss : true skill statistic, recall - false_alarm_rate (Peirce, Hanssen-Kuipers). -1 to 1; no skill is 0.
hss : Heidke skill score, the share of correct forecasts beyond chance. At most 1; no skill is 0.
recall : hits / flares (probability of detection, true positive rate).
precision : hits / alerts. f1 is its harmonic mean with recall.
false_alarm_rate : false alarms / quiet cases (probability of false detection).
false_alarm_ratio : false alarms / alerts, which is 1 - precision.
accuracy : the proportion correct.
auc : area under the ROC curve. No skill is 0.5.
brier : mean squared error of the probability. bss is 1 - brier / that of always forecasting the sample's rate.

A score that the cases leave undefined, such as recall with no flare, is NaN.
"""

from typing import Literal

import numpy as np
import pandas as pd

COUNTS = ("hits", "misses", "false_alarms", "correct_negatives")
SCORES = (
    *("tss", "hss", "f1", "recall", "precision", "false_alarm_rate", "false_alarm_ratio", "accuracy"),
    *("auc", "brier", "bss"),
)
DRAWS = 1000
_DRAWS_AT_ONCE = 50
_BIN_EDGES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9)


def score(happened: np.ndarray, probability: np.ndarray, alert: np.ndarray) -> dict[str, float]:
    """Return the confusion matrix and every score of one set of forecasts."""
    return (
        _weighted(happened, probability, alert, np.zeros(len(happened), int), np.ones((1, 1)))
        .iloc[0]
        .to_dict()
    )


def resample(
    happened: np.ndarray, probability: np.ndarray, alert: np.ndarray, groups: np.ndarray, seed: int = 0
) -> pd.DataFrame:
    """Return the scores of 1,000 bootstrap draws of whole groups, one draw a row.

    The same groups and seed give the same draws, so subtracting two results gives paired differences.
    """
    return _weighted(happened, probability, alert, *_draws(groups, seed))


def _draws(groups: np.ndarray, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return each case's group as a number, and (draws, groups) times that each is drawn."""
    codes, names = pd.factorize(np.asarray(groups))
    weights = np.random.default_rng(seed).multinomial(len(names), np.full(len(names), 1 / len(names)), DRAWS)
    # One group says nothing about the spread.
    return codes, weights * (1.0 if len(names) > 1 else np.nan)


def reliability(happened: np.ndarray, probability: np.ndarray, groups: np.ndarray) -> pd.DataFrame:
    """Return each bin's `cases`, mean `probability` and `observed` frequency, with its 95% `low` and `high`.

    The interval resamples whole groups. That has no width where all outcomes are alike, so it is never narrower
    than the Jeffreys interval of independent cases.
    """
    from scipy.special import betaincinv

    codes, weights = _draws(groups)
    bins, cells = np.searchsorted(_BIN_EDGES, probability), (weights.shape[1], len(_BIN_EDGES) + 1)
    cases, flares, forecast = (
        np.bincount(codes * cells[1] + bins, values, np.prod(cells)).reshape(cells)[:, np.unique(bins)]
        for values in (None, happened, probability)
    )
    with np.errstate(invalid="ignore"):
        drawn = pd.DataFrame((weights @ flares) / (weights @ cases))
    cases, flares = cases.sum(axis=0), flares.sum(axis=0)
    low, high = (
        widest(drawn.quantile(level), betaincinv(flares + 0.5, cases - flares + 0.5, level))
        for widest, level in ((np.fmin, 0.025), (np.fmax, 0.975))
    )
    means = {"probability": forecast.sum(axis=0) / cases, "observed": flares / cases}
    return pd.DataFrame({"cases": cases, **means, "low": low, "high": high})


def interval(draws: pd.DataFrame) -> pd.DataFrame:
    """Return the `low` and `high` ends of each score's 95% interval, one score a row."""
    return draws[list(SCORES)].quantile([0.025, 0.975]).set_axis(["low", "high"]).T


def _weighted(
    happened: np.ndarray, probability: np.ndarray, alert: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> pd.DataFrame:
    """Score once for each row of `weights`, which says how often each group counts."""
    flared, alerted = np.asarray(happened).astype(bool), np.asarray(alert).astype(bool)
    probability = np.asarray(probability, np.float64)

    def total(values: np.ndarray) -> np.ndarray:
        return weights @ np.bincount(groups, values, weights.shape[1])

    hits, misses = total(flared & alerted), total(flared & ~alerted)
    false, right = total(~flared & alerted), total(~flared & ~alerted)
    flares, quiet, alerts = hits + misses, false + right, hits + false
    cases, squared_error = flares + quiet, total((probability - flared) ** 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = {
            "tss": hits / flares - false / quiet,
            "hss": 2 * (hits * right - misses * false) / (flares * (misses + right) + alerts * quiet),
            "f1": 2 * hits / (flares + alerts),
            "recall": hits / flares,
            "precision": hits / alerts,
            "false_alarm_rate": false / quiet,
            "false_alarm_ratio": false / alerts,
            "accuracy": (hits + right) / cases,
            "auc": _ordered_pairs(flared, probability, groups, weights) / (flares * quiet),
            "brier": squared_error / cases,
            "bss": 1 - squared_error * cases / (flares * quiet),
        }
    counts = dict(zip(COUNTS, (hits, misses, false, right), strict=True))
    return pd.DataFrame(counts | scores).replace(-np.inf, np.nan)


def _ordered_pairs(
    flared: np.ndarray, probability: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Count the pairs in which the flare had the higher probability, ties as half, for each row of weights.

    The cases are tallied once by group and by level of probability, so that a draw needs no sort.
    """
    from scipy.sparse import csr_array

    levels = np.unique(probability[flared])

    def tally(rows: np.ndarray, side: Literal["left", "right"]) -> csr_array:
        places = np.searchsorted(levels, probability[rows], side), groups[rows]
        return csr_array((np.ones(rows.sum()), places), shape=(len(levels) + 1, weights.shape[1]))

    flares, quiet = tally(flared, "left"), (tally(~flared, "left") + tally(~flared, "right")) / 2
    parts = np.split(weights.T, range(_DRAWS_AT_ONCE, len(weights), _DRAWS_AT_ONCE), axis=1)
    return np.concatenate(
        [np.einsum("ld,ld->d", flares @ part, (quiet @ part).cumsum(axis=0)) for part in parts]
    )
