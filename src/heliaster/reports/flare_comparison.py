"""The page of a comparison of flare methods."""

import pandas as pd

from heliaster.flares.comparison.result import Comparison
from heliaster.flares.verification.display import MAIN_SCORES, explain_intervals, with_intervals
from heliaster.flares.verification.metrics import COUNTS
from heliaster.reports.page import Page

SIMULATED = "The records are simulated, so nothing on this page says anything about real skill."


def score_table(comparison: Comparison, names: tuple[str, ...] = MAIN_SCORES) -> pd.DataFrame:
    """Return each method's scores with their intervals, as text, for a comparison of one target."""
    scores = comparison.scores
    table = scores[["method"]].join(with_intervals(scores, names))
    if "bss" in names and "bss_seed_std" in scores:
        table["bss_seed_std"] = scores["bss_seed_std"].map("{:.3f}".format, na_action="ignore").fillna("")
    return table


def difference_table(comparison: Comparison) -> pd.DataFrame:
    """Return the other methods' main scores less the reference's, with their intervals, as text."""
    table = score_table(comparison, tuple(f"{name}_difference" for name in MAIN_SCORES))
    return table.set_axis(["method", *MAIN_SCORES], axis=1).iloc[1:]


def target_heading(comparison: Comparison) -> str:
    """Name the class and horizon of a comparison of one target."""
    case = comparison.cases.iloc[0]
    return f"{case['flare_class']} or stronger within {case['horizon_h']} h"


def extent(comparison: Comparison) -> str:
    """Say how much a comparison of one target rests on."""
    cases = comparison.cases[comparison.cases["method"] == comparison.reference]
    if "seed" in cases:
        cases = cases[cases["seed"] == cases["seed"].iloc[0]]
    flared = cases[cases["happened"] == 1]
    return (
        f"{len(cases):,} test cases of {cases['group'].nunique():,} regions; {len(flared):,} cases of "
        f"{flared['group'].nunique():,} regions were followed by a flare."
    )


def comparison_page(comparison: Comparison) -> Page:
    """Return, for each target, the scores, the paired differences, the diagrams, and the scores of each fold."""
    page = Page("Comparison of flare methods", f"{comparison.description}.")
    if comparison.simulated:
        page.notice(SIMULATED)
    page.text(
        f"Every method is tested on the same cases. {explain_intervals(comparison.scores)} The intervals leave "
        "out the luck of a method's own random seed."
    )
    targets = comparison.each_target()
    for part in targets:
        if len(targets) > 1:
            page.heading(target_heading(part))
        _add_target(page, part)
    return page


def _add_target(page: Page, comparison: Comparison) -> None:
    page.text(extent(comparison))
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
    folds["flares"] = (folds["hits"] + folds["misses"]).round().astype(int)
    page.table(folds[["fold", "flares", "method", *MAIN_SCORES]], dict.fromkeys(MAIN_SCORES, ".2f"))
