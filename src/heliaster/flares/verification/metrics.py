"""Scores of probability forecasts and of yes/no alerts.

tss : the true skill statistic (Peirce, Hanssen-Kuipers), recall - false_alarm_rate. It runs from -1 to 1,
    and a forecast with no skill scores 0.
hss : the Heidke skill score, which is the share of correct alerts beyond chance. It is at most 1, and a
    forecast with no skill scores 0.
recall : hits / flares, also called the probability of detection or the true positive rate.
precision : hits / alerts.
f1 : the harmonic mean of recall and precision.
false_alarm_rate : false alarms / quiet cases, also called the probability of false detection.
false_alarm_ratio : false alarms / alerts, which is 1 - precision.
accuracy : the proportion of cases in which the alert was correct.
auc : the area under the ROC curve, which is the chance that a flaring case has a higher probability than a
    quiet case. A forecast with no skill scores 0.5.
brier : the Brier score, which is the mean squared error of the probability.
bss : the Brier skill score, 1 - brier / (rate * (1 - rate)), where rate is the share of the cases that flared.

A score that the cases leave undefined, such as recall when no flare happened, is NaN.
"""

import numpy as np
import pandas as pd

COUNTS = ("hits", "misses", "false_alarms", "correct_negatives")
SCORES = (
    *("tss", "hss", "f1", "recall", "precision", "false_alarm_rate", "false_alarm_ratio", "accuracy"),
    *("auc", "brier", "bss"),
)


def score(happened: np.ndarray, probability: np.ndarray, alert: np.ndarray) -> dict[str, float]:
    """Return the confusion matrix and every score of one set of forecasts."""
    one_group = np.zeros(len(happened), np.int64)
    return score_leaving_groups_out(happened, probability, alert, one_group)[0].to_dict()


def score_leaving_groups_out(
    happened: np.ndarray, probability: np.ndarray, alert: np.ndarray, groups: np.ndarray
) -> tuple[pd.Series, pd.DataFrame]:
    """Score all the cases, and score them again without each group in turn.

    Parameters
    ----------
    happened, probability, alert : (cases,) the outcome as 0 or 1, the forecast, and the alert as 0 or 1.
    groups : (cases,) the group of each case, numbered from 0 with no gaps.

    Returns
    -------
    The `COUNTS` and `SCORES` of all the cases, and a table of them whose row g leaves out group g.
    """
    flared = np.asarray(happened).astype(bool)
    alerted = np.asarray(alert).astype(bool)
    probability = np.asarray(probability, np.float64)

    def all_then_without_each_group(values: np.ndarray) -> np.ndarray:
        by_group = np.bincount(groups, values, minlength=1)
        return by_group.sum() - np.append(0, by_group)

    hits = all_then_without_each_group(flared & alerted)
    misses = all_then_without_each_group(flared & ~alerted)
    false_alarms = all_then_without_each_group(~flared & alerted)
    correct_negatives = all_then_without_each_group(~flared & ~alerted)
    squared_error = all_then_without_each_group((probability - flared) ** 2)

    # Leaving a group out removes every pair that has a case in it. A pair that lies wholly inside the group
    # is counted from both of its cases, so half of each such count is taken back.
    levels = np.unique(probability, return_inverse=True)[1]
    pairs = _ordered_pairs(flared, levels, np.zeros_like(groups))
    pairs_inside = _ordered_pairs(flared, levels, groups)
    ordered_pairs = pairs.sum() / 2 - np.append(0, np.bincount(groups, pairs - pairs_inside / 2, minlength=1))

    flares = hits + misses
    quiet = false_alarms + correct_negatives
    alerts = hits + false_alarms
    cases = flares + quiet
    beyond_chance = 2 * (hits * correct_negatives - misses * false_alarms)
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = {
            "hits": hits,
            "misses": misses,
            "false_alarms": false_alarms,
            "correct_negatives": correct_negatives,
            "tss": hits / flares - false_alarms / quiet,
            "hss": beyond_chance / (flares * (cases - alerts) + alerts * quiet),
            "f1": 2 * hits / (flares + alerts),
            "recall": hits / flares,
            "precision": hits / alerts,
            "false_alarm_rate": false_alarms / quiet,
            "false_alarm_ratio": false_alarms / alerts,
            "accuracy": (hits + correct_negatives) / cases,
            "auc": ordered_pairs / (flares * quiet),
            "brier": squared_error / cases,
            "bss": 1 - squared_error * cases / (flares * quiet),
        }
    values = np.column_stack(list(columns.values()))
    table = pd.DataFrame(np.where(np.isfinite(values), values, np.nan), columns=list(columns))
    return table.iloc[0], table.iloc[1:].reset_index(drop=True)


def _ordered_pairs(flared: np.ndarray, levels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Count, for each case, the cases of its group with the other outcome that are in the right order with it.

    The right order is that the flaring case has the higher of the `levels` of probability. A tie counts half.
    """
    span = levels.max(initial=0) + 1
    group_start = groups * span
    places = group_start + levels

    def count_below(rows: np.ndarray, limits: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(places[rows]), limits)

    pairs = np.empty(len(flared))
    quiet_below = count_below(~flared, places[flared] + [[0], [1]]).mean(axis=0)
    pairs[flared] = quiet_below - count_below(~flared, group_start[flared])
    flares_below = count_below(flared, places[~flared] + [[0], [1]]).mean(axis=0)
    pairs[~flared] = count_below(flared, group_start[~flared] + span) - flares_below
    return pairs
