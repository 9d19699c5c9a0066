"""The page of a comparison of flare methods."""

import pandas as pd

from heliaster.flares.comparison.result import MAIN_SCORES, Comparison
from heliaster.flares.verification.display import explain_intervals, with_intervals
from heliaster.flares.verification.metrics import COUNTS
from heliaster.reports.page import Page

SIMULATED = "The records are simulated, so nothing on this page says anything about real skill."


def score_table(comparison: Comparison, names: tuple[str, ...] = MAIN_SCORES) -> pd.DataFrame:
    """Return each method's scores with their intervals, as text."""
    return comparison.scores[["method"]].join(with_intervals(comparison.scores, names))


def difference_table(comparison: Comparison) -> pd.DataFrame:
    """Return the other methods' main scores less the reference's, with their intervals, as text."""
    table = score_table(comparison, tuple(f"{name}_difference" for name in MAIN_SCORES))
    return table.set_axis(["method", *MAIN_SCORES], axis=1).iloc[1:]


def extent(comparison: Comparison) -> str:
    """Say how much the comparison rests on."""
    cases = comparison.cases[comparison.cases["method"] == comparison.reference]
    flared = cases[cases["happened"] == 1]
    return (
        f"{len(cases):,} test cases of {cases['group'].nunique():,} regions; {len(flared):,} cases of "
        f"{flared['group'].nunique():,} regions were followed by a flare."
    )


def comparison_page(comparison: Comparison) -> Page:
    """Return the scores, the paired differences, ROC and reliability diagrams, and the scores of each fold."""
    page = Page("Comparison of flare methods", f"{comparison.description}. {extent(comparison)}")
    if comparison.simulated:
        page.notice(SIMULATED)
    page.text(
        f"Every method is tested on the same cases. {explain_intervals(comparison.scores)} The luck of a "
        "method's own random seed is not counted."
    )
    page.table(score_table(comparison))
    if len(comparison.scores) > 1:
        page.heading(f"Differences from {comparison.reference}")
        page.text(
            "The methods share the luck of the regions, so these intervals are narrower than those above "
            "suggest. One that spans zero leaves open which method is better."
        )
        page.table(difference_table(comparison))
        page.figure(
            comparison.plot_differences(), f"Right of the line is better than {comparison.reference}."
        )
    page.heading("Alerts and calibration")
    page.figure(comparison.plot(), "All folds together. Each fold's threshold came from its training cases.")
    page.table(score_table(comparison, ("recall", "precision", "false_alarm_rate", "false_alarm_ratio")))
    page.table(score_table(comparison, ("hss", "f1", "accuracy", "brier")))
    page.table(comparison.scores[["method", *COUNTS]])
    page.heading("Each fold")
    folds = comparison.by_fold()
    folds["flares"] = (folds["hits"] + folds["misses"]).astype(int)
    page.table(folds[["fold", "flares", "method", *MAIN_SCORES]], dict.fromkeys(MAIN_SCORES, ".2f"))
    return page
