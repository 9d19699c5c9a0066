"""The report of `flares compare`, and the headings and score tables that the command prints."""

import pandas as pd

from heliaster.flares.comparison.result import Comparison
from heliaster.flares.verification.curves import skill_curves
from heliaster.flares.verification.display import MAIN_SCORES, explain_intervals, with_intervals
from heliaster.reports.flare_scores import charts, tables, words
from heliaster.reports.page import Page

SIMULATED = "The records are simulated, so nothing on this page says anything about skill on real flares."


def score_table(comparison: Comparison, names: tuple[str, ...] = MAIN_SCORES) -> pd.DataFrame:
    """Return a text table of each method's scores and 95% intervals, for one flare class and horizon."""
    scores = comparison.scores
    table = scores[["method"]].join(with_intervals(scores, names))
    if "bss" in names and "bss_seed_std" in scores:
        table["bss_seed_std"] = scores["bss_seed_std"].map("{:.3f}".format, na_action="ignore").fillna("")
    return table


def difference_table(comparison: Comparison) -> pd.DataFrame:
    """Return a text table of each method's main scores minus the reference method's, with 95% intervals."""
    table = score_table(comparison, tuple(f"{name}_difference" for name in MAIN_SCORES))
    return table.set_axis(["method", *MAIN_SCORES], axis=1).iloc[1:]


def target_heading(comparison: Comparison) -> str:
    """Return a heading such as "M or stronger within 24 h" for a comparison of one flare class and horizon."""
    case = comparison.cases.iloc[0]
    return words.target(case["flare_class"], case["horizon_h"])


def extent(comparison: Comparison) -> str:
    """Return a sentence that counts the test cases and regions, and how many of them were followed by a flare."""
    cases = comparison.cases[comparison.cases["method"] == comparison.reference]
    if "seed" in cases:
        cases = cases[cases["seed"] == cases["seed"].iloc[0]]
    flared = cases[cases["happened"] == 1]
    return (
        f"{len(cases):,} test cases of {cases['group'].nunique():,} regions; {len(flared):,} cases of "
        f"{flared['group'].nunique():,} regions were followed by a flare."
    )


def named_scores(comparison: Comparison) -> pd.DataFrame:
    """Return the comparison's scores with each method in a column `name`, as the `flare_scores` package needs."""
    return comparison.scores.assign(name=comparison.scores["method"])


def comparison_page(comparison: Comparison) -> Page:
    """Build the report of a comparison of flare methods. It opens with the main flare class and horizon."""
    page = Page("Comparison of flare methods", f"{comparison.description}.")
    if comparison.simulated:
        page.warn([SIMULATED])
    targets = comparison.each_target()
    main = targets[words.main_place([part.cases for part in targets])] if len(targets) > 1 else comparison
    _add_finding(page, main, len(targets) > 1)
    page.text(
        f"{words.MAIN_SCORES_EXPLAINED} {explain_intervals(main.scores)} The intervals do not include "
        "the variation between a method's random seeds."
    )
    _add_details(page, main, level=2)
    for part in targets:
        if part is not main:
            page.heading(target_heading(part))
            _add_finding(page, part, names_target=True)
            with page.folded("Differences, charts and folds"):
                page.text(explain_intervals(part.scores))
                _add_details(page, part, level=3)
    return page


def _add_finding(page: Page, comparison: Comparison, names_target: bool) -> None:
    """Add the main result and the table of scores. With `names_target`, the result names the class and horizon."""
    scores = named_scores(comparison)
    subject = "these cases"
    if names_target:
        subject = words.subject(scores["flare_class"].iloc[0], scores["horizon_h"].iloc[0])
    page.finding(words.finding(subject, scores.iloc[0], scores.iloc[1:]))
    table = tables.score_table(scores, "Method")
    if "bss_seed_std" in scores:
        table["Brier skill, spread over seeds"] = scores["bss_seed_std"].round(3)
    page.table(table)
    page.text(f"Every method is tested on the same cases: {extent(comparison)}")


def _add_details(page: Page, comparison: Comparison, level: int) -> None:
    """Add the paired differences, the charts and the folds, under headings of this `level`."""
    scores = named_scores(comparison)
    others = scores.iloc[1:]
    if len(others):
        page.heading(f"Differences from {comparison.reference}", level)
        page.text(
            "All methods are tested on the same regions, so a difference is known more precisely than the "
            "separate scores above. If an interval includes zero, the test does not show which method is better."
        )
        page.table(tables.difference_table(others, "Method"))
        defined = [name for name in MAIN_SCORES if others[f"{name}_difference"].notna().any()]
        page.chart(*(charts.difference_chart(others, name) for name in defined))

    page.heading("Alerts and reliability", level)
    page.text(
        "The test cases of all folds are pooled. Each fold's alert threshold was chosen on its training cases."
    )
    charts.add_skill_charts(page, skill_curves(comparison.cases, "method"))
    with page.folded("Every score"):
        page.table(tables.every_score(scores))
    with page.folded("Each fold"):
        folds = comparison.by_fold()
        table = tables.score_table(folds.assign(name=folds["method"]), "Method")
        table.insert(0, "Fold", folds["fold"].astype("str"))
        table["Cases that flared"] = (folds["hits"] + folds["misses"]).round().astype("int64")
        page.table(table)
