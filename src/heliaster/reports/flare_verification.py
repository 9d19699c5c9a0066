"""The page of a flare verification."""

import pandas as pd

from heliaster.flares import Verification
from heliaster.flares.data.forecasts import flagged
from heliaster.flares.model.flags import MEANINGS
from heliaster.flares.verification.display import explain_intervals, with_intervals
from heliaster.flares.verification.metrics import COUNTS
from heliaster.reports.page import Page
from heliaster.tables import iso

_TABLES = (
    ("bss", "brier", "auc"),
    ("tss", "hss", "f1", "accuracy"),
    ("recall", "precision", "false_alarm_rate", "false_alarm_ratio"),
)


def verification_page(verification: Verification) -> Page:
    """Return the scores with ROC and reliability diagrams, for each scope and horizon."""
    cases = verification.cases
    page = Page(
        "Flare forecast verification",
        f"{len(cases):,} forecasts issued from {iso(cases['issue_time'].min())} to "
        f"{iso(cases['issue_time'].max())}; {verification.unscored:,} more could not be scored.",
    )
    if flagged(cases, "simulated").any():
        page.notice(MEANINGS["simulated"])
    page.text(
        "Climatology always gives these cases' own rate. Persistence says that the next window will be like "
        "the last. The false-alarm rate is the share of quiet cases with an alert; the false-alarm ratio is "
        "the share of alerts that were wrong."
    )
    for (scope, hours), scores in verification.scores.groupby(["scope", "horizon_h"], sort=False):
        page.heading(f"{scope.capitalize()}, within {hours} hours")
        page.figure(verification.plot(scope, hours), "Each curve is a class or stronger.")
        for flare_class, of_class in scores.groupby("flare_class", sort=False):
            page.text(f"{flare_class}: {explain_intervals(of_class)}")
        names = scores[["flare_class", "forecaster"]]
        for metrics in _TABLES:
            page.table(pd.concat([names, with_intervals(scores, metrics)], axis=1))
        page.table(pd.concat([names, scores[list(COUNTS)]], axis=1))
    return page
