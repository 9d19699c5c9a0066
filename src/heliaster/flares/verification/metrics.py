"""Scores of probability forecasts and of yes/no alerts.

A case is one forecast with its outcome. A hit is a flare with an alert, and a miss is a flare without an
alert. A false alarm is an alert with no flare, and a correct negative is a case with neither.

tss
    The true skill statistic (Peirce, Hanssen-Kuipers), recall - false_alarm_rate. It runs from -1 to 1, and a
    forecast with no skill scores 0.
hss
    The Heidke skill score, (correct - correct by chance) / (cases - correct by chance). It is at most 1, and
    a forecast with no skill scores 0.
recall
    hits / (hits + misses), also called the probability of detection or the true positive rate.
precision
    hits / (hits + false alarms).
f1
    The harmonic mean of recall and precision.
false_alarm_rate
    false alarms / cases with no flare, also called the probability of false detection.
false_alarm_ratio
    false alarms / alerts, which is 1 - precision.
accuracy
    (hits + correct negatives) / cases.
auc
    The area under the ROC curve, which is the chance that a case with a flare was given a higher probability
    than a case with no flare. A forecast with no skill scores 0.5.
brier
    The Brier score, mean((probability - outcome)**2), where the outcome is 1 or 0.
bss
    The Brier skill score, 1 - brier / (rate * (1 - rate)), where rate is the share of the cases that flared.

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
    """Return the confusion matrix and every score of one set of forecasts, by name.

    The three arrays have shape (cases,): the outcome as 0 or 1, the forecast probability, and the alert as 0
    or 1.
    """
    one_group = np.zeros(len(happened), np.int64)
    return score_leaving_groups_out(happened, probability, alert, one_group)[0].to_dict()


def score_leaving_groups_out(
    happened: np.ndarray, probability: np.ndarray, alert: np.ndarray, groups: np.ndarray
) -> tuple[pd.Series, pd.DataFrame]:
    """Score all the cases, and then score the cases again with each group left out in turn, for the jackknife.

    Parameters
    ----------
    happened, probability, alert
        Arrays of shape (cases,): the outcome as 0 or 1, the forecast probability, and the alert as 0 or 1.
    groups
        Shape (cases,). The group of each case, such as its active region, numbered from 0 with no gaps.

    Returns
    -------
    scores : pandas.Series
        The confusion matrix and every score of all the cases.
    left_out : pandas.DataFrame
        The same values with one row for each group. Row g leaves out the cases of group g.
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

    # The AUC is the share of the pairs of a flaring and a quiet case in which the flaring case ranks higher.
    # Leaving a group out removes every pair that has a case in the group. A pair that lies wholly inside the
    # group is counted from both of its cases, so half of that count is taken back.
    ranks = np.unique(probability, return_inverse=True)[1]
    pairs = _concordant_pairs(flared, ranks, np.zeros_like(groups))
    pairs_inside_group = _concordant_pairs(flared, ranks, groups)
    pairs_lost_with_group = np.bincount(groups, pairs - pairs_inside_group / 2, minlength=1)
    concordant_pairs = pairs.sum() / 2 - np.append(0, pairs_lost_with_group)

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
            "auc": concordant_pairs / (flares * quiet),
            "brier": squared_error / cases,
            "bss": 1 - squared_error * cases / (flares * quiet),
        }
    values = np.column_stack(list(columns.values()))
    table = pd.DataFrame(np.where(np.isfinite(values), values, np.nan), columns=list(columns))
    return table.iloc[0], table.iloc[1:].reset_index(drop=True)


def _concordant_pairs(flared: np.ndarray, ranks: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Count the concordant pairs that each case forms with the other cases of its group.

    A pair of a flaring case and a quiet case is concordant if the flaring case has the higher rank of
    probability. A tie counts as half a pair.
    """
    # One sort key orders the cases by group, and then by rank within the group.
    keys_per_group = ranks.max(initial=0) + 1
    group_start = groups * keys_per_group
    group_end = group_start + keys_per_group
    keys = group_start + ranks
    flare_keys = np.sort(keys[flared])
    quiet_keys = np.sort(keys[~flared])

    def count_below_with_half_of_ties(sorted_keys: np.ndarray, limits: np.ndarray) -> np.ndarray:
        below = np.searchsorted(sorted_keys, limits)
        at_or_below = np.searchsorted(sorted_keys, limits, side="right")
        return (below + at_or_below) / 2

    pairs = np.empty(len(flared))
    quiet_below = count_below_with_half_of_ties(quiet_keys, keys[flared])
    pairs[flared] = quiet_below - np.searchsorted(quiet_keys, group_start[flared])
    flares_below = count_below_with_half_of_ties(flare_keys, keys[~flared])
    pairs[~flared] = np.searchsorted(flare_keys, group_end[~flared]) - flares_below
    return pairs
