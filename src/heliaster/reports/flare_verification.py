"""The page of a flare verification."""

import pandas as pd

from heliaster.flares import Verification
from heliaster.flares.data.forecasts import flagged
from heliaster.flares.forecasting.flags import MEANINGS
from heliaster.flares.verification.display import MAIN_SCORES, explain_intervals, with_intervals
from heliaster.flares.verification.metrics import COUNTS
from heliaster.flares.verification.result import BASELINES, KIND
from heliaster.reports.page import Page
from heliaster.tables import iso

_TABLES = (
    ("bss", "brier", "auc"),
    ("tss", "hss", "f1", "accuracy"),
    ("recall", "precision", "false_alarm_rate", "false_alarm_ratio"),
)


def heading(scores: pd.DataFrame) -> str:
    """Say what the rows of one scope, class and horizon forecast, and how many of those cases flared."""
    climatology = scores[scores["forecaster"] == "climatology"].iloc[-1]
    scope, flare_class, hours = climatology[KIND]
    flared = climatology["hits"] + climatology["misses"]
    return f"{scope}, {flare_class} or stronger in {hours} h: {flared:,} of {climatology['cases']:,} cases"


def difference_table(verification: Verification, scores: pd.DataFrame) -> pd.DataFrame:
    """Return the main scores of each later forecaster or lead less those of its reference, as text."""
    others = scores[~scores["forecaster"].isin(BASELINES)].iloc[1:]
    differences = with_intervals(others, [f"{name}_difference" for name in MAIN_SCORES])
    names = others[[*verification.entry_columns, "reference", "paired_cases"]]
    return names.join(differences.set_axis(MAIN_SCORES, axis=1))


def verification_page(verification: Verification) -> Page:
    """Return the scores with ROC and reliability diagrams, for each scope, class and horizon."""
    cases = verification.cases
    page = Page(
        "Flare forecast verification",
        f"{len(cases):,} forecasts issued from {iso(cases['issue_time'].min())} to "
        f"{iso(cases['issue_time'].max())}; {verification.unscored:,} more could not be scored.",
    )
    if flagged(cases, "simulated").any():
        page.notice(MEANINGS["simulated"])
    if cases["in_training_span"].any():
        page.notice(
            "The model was trained on the times of some of these forecasts, so their scores are too good."
        )
    page.text(
        "Climatology always gives these cases' own rate. Persistence says that the next window will be like "
        "the last. The false-alarm rate is the share of quiet cases with an alert; the false-alarm ratio is "
        "the share of alerts that were wrong."
    )
    several_entries = len(cases[verification.entry_columns].drop_duplicates()) > 1
    for (scope, hours), of_horizon in verification.scores.groupby(["scope", "horizon_h"], sort=False):
        page.heading(f"{scope.capitalize()}, within {hours} hours")
        if not several_entries:
            page.figure(verification.plot(scope, hours), "Each curve is a class or stronger.")
        for flare_class, scores in of_horizon.groupby("flare_class", sort=False):
            page.heading(heading(scores).partition(", ")[2], 3)
            if several_entries:
                page.figure(
                    verification.plot(scope, hours, flare_class=flare_class), "Each on its own cases."
                )
            _add_scores(page, verification, scores)
    return page


def _add_scores(page: Page, verification: Verification, scores: pd.DataFrame) -> None:
    page.text(explain_intervals(scores))
    names = scores[verification.entry_columns]
    for metrics in _TABLES:
        page.table(names.join(with_intervals(scores, metrics)))
    page.table(names.join(scores[["cases", *COUNTS]]))
    differences = difference_table(verification, scores)
    if len(differences):
        page.text("These are the differences from the reference, on the cases that both forecast.")
        page.table(differences)
