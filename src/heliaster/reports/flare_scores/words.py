"""The names and meanings of flare scores, and the sentence that sums up a forecaster's skill."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from heliaster.core.wording import listed
from heliaster.flares.features.labels import Target, ranking_target

_MOST_NAMES = 3


class Score(NamedTuple):
    """A score's full name, the format specification for its values, and a sentence that explains the score."""

    title: str
    format: str
    meaning: str


SCORES = {
    "bss": Score(
        "Brier skill score",
        "z.2f",
        "The accuracy of the probabilities: 0 is no better than climatology, and 1 is perfect.",
    ),
    "tss": Score(
        "True skill statistic",
        "z.2f",
        "The recall minus the false-alarm rate: 0 is no skill, and 1 is perfect.",
    ),
    "auc": Score(
        "Area under the ROC curve",
        "z.2f",
        "The chance that a flaring case got a higher probability than a quiet case: 0.5 is no skill, and 1 is perfect.",
    ),
    "brier": Score("Brier score", "z.4f", "The mean squared error of the probabilities. Lower is better."),
    "hss": Score(
        "Heidke skill score",
        "z.2f",
        "The gain in accuracy over random alerts: 0 is no skill, and 1 is perfect.",
    ),
    "f1": Score("F1 score", "z.2f", "The harmonic mean of recall and precision."),
    "recall": Score("Recall", "z.1%", "The share of flaring cases that had an alert."),
    "precision": Score("Precision", "z.0%", "The share of alerts that a flare followed."),
    "false_alarm_rate": Score("False-alarm rate", "z.1%", "The share of quiet cases that had an alert."),
    "false_alarm_ratio": Score("False-alarm ratio", "z.0%", "The share of alerts that no flare followed."),
    "accuracy": Score(
        "Accuracy", "z.1%", "The share of cases in which the alert, or its absence, was right."
    ),
    "hits": Score("Hits", ",.0f", "Cases with an alert and a flare."),
    "misses": Score("Misses", ",.0f", "Cases with a flare and no alert."),
    "false_alarms": Score("False alarms", ",.0f", "Cases with an alert and no flare."),
    "correct_negatives": Score("Correct negatives", ",.0f", "Cases with no alert and no flare."),
}
MAIN_SCORES_EXPLAINED = (
    "The Brier skill score rates the probabilities, and the true skill statistic rates the alerts. For both, 0 is no "
    "skill and 1 is perfect. The area under the ROC curve is the chance that a flaring case got a higher probability "
    "than a quiet case: 0.5 is no skill, and 1 is perfect."
)


def target(flare_class: str, horizon_h: int) -> str:
    """Describe a flare class and horizon for a heading, such as "M or stronger within 24 h"."""
    return f"{flare_class} or stronger within {horizon_h} h"


def subject(flare_class: str, horizon_h: int, where: str = "") -> str:
    """Describe a flare class and horizon for a sentence, such as "M or stronger flares in a region within 24 h"."""
    return " ".join(filter(None, [f"{flare_class} or stronger flares", where, f"within {horizon_h} h"]))


def main_place(parts: Sequence[pd.DataFrame]) -> int:
    """Return the index of the score table that a report shows first: M flares within 24 hours, or the nearest
    target.
    """
    targets = [Target(part["flare_class"].iloc[0], part["horizon_h"].iloc[0]) for part in parts]
    return targets.index(ranking_target(targets))


def finding(forecast: str, reference: pd.Series, others: pd.DataFrame) -> str:
    """Return a report's main result: the reference's Brier skill score, and who is clearly better or worse.

    Parameters
    ----------
    forecast : str
        What is forecast, from `subject`.
    reference : Series
        The scores of the reference forecaster, with its `name`.
    others : DataFrame
        A row of scores for each other forecaster, with its `name` and its differences from the reference.
    """
    if pd.isna(reference["bss"]):
        flared = reference["hits"] + reference["misses"]
        outcome = "every case" if flared else "no case"
        return f"No skill can be measured for {forecast}, because {outcome} was followed by a flare."
    opening = f"For {forecast}, {reference['name']} has a Brier skill score of {reference['bss']:z.2f}"
    low, high = reference["bss_low"], reference["bss_high"]
    if pd.isna(low):
        return f"{opening}, but the cases are too few to judge by."
    opening += f" (95% interval {low:z.2f} to {high:z.2f})"
    if len(others):
        return f"{opening}. On the same cases, {_verdicts(others)}."
    if low > 0:
        return f"{opening}, which is clearly better than climatology."
    if high < 0:
        return f"{opening}, which is clearly worse than climatology."
    return f"{opening}, which cannot be told from climatology."


def _verdicts(others: pd.DataFrame) -> str:
    """Return a clause that sorts the forecasters by whether their Brier skill is clearly above or below the
    reference's.

    A difference is clear if its 95% interval excludes zero.
    """
    better, worse = others["bss_difference_low"] > 0, others["bss_difference_high"] < 0
    verdicts = {
        "clearly better": better,
        "clearly worse": worse,
        "not clearly better or worse": ~better & ~worse,
    }
    clauses = []
    for verdict, chosen in verdicts.items():
        names = others["name"][chosen].tolist()
        if len(names) > _MOST_NAMES:
            clauses.append(f"{len(names)} others are {verdict}")
        elif names:
            clauses.append(f"{listed(names)} {'is' if len(names) == 1 else 'are'} {verdict}")
    return "; ".join(clauses)
