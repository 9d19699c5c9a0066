"""The report of `flares verify`, and the headings and score tables that the command prints."""

import pandas as pd

from heliaster.flares import Verification
from heliaster.flares.data.forecasts.reading import ONLY_FORECASTER
from heliaster.flares.verification.curves import skill_curves
from heliaster.flares.verification.display import MAIN_SCORES, explain_intervals, with_intervals
from heliaster.flares.verification.result import BASELINES, KIND
from heliaster.flares.verification.verifying import REGIONS
from heliaster.reports.flare_scores import charts, tables, words
from heliaster.reports.page import Page
from heliaster.tables import iso

_COUNT_FORMATS = {"Cases": ",", "Cases that flared": ",", "Shared cases": ",", "Rows": ","}


def heading(scores: pd.DataFrame) -> str:
    """Return the heading for the scores of one scope, class and horizon, with how many cases had a flare."""
    climatology = scores[scores["forecaster"] == "climatology"].iloc[-1]
    flared = climatology["hits"] + climatology["misses"]
    return f"{_kind(scores)}: {flared:,} of {climatology['cases']:,} cases flared"


def difference_table(verification: Verification, scores: pd.DataFrame) -> pd.DataFrame:
    """Return a text table of each forecaster's main scores minus its reference's, with 95% intervals.

    The first forecaster and the baselines have no row.
    """
    others = _later_entries(scores)
    differences = with_intervals(others, [f"{name}_difference" for name in MAIN_SCORES])
    names = others[[*verification.entry_columns, "reference", "paired_cases"]]
    return names.join(differences.set_axis(MAIN_SCORES, axis=1))


def verification_page(verification: Verification) -> Page:
    """Build the report of a flare verification.

    It gives the result for the main class and horizon, the reasons why any rows were not scored, and then
    the other classes and horizons.
    """
    times = verification.cases["issue_time"]
    page = Page(
        "Flare forecast verification",
        f"{len(times):,} forecasts, issued from {iso(times.min())} to {iso(times.max())}.",
    )
    scores, cases = (_named(verification, table) for table in (verification.scores, verification.cases))
    kinds = [rows for _, rows in scores.groupby(KIND, sort=False)]
    first_scope = scores["scope"].iloc[0]
    of_first_scope = [rows for rows in kinds if rows["scope"].iloc[0] == first_scope]
    main = of_first_scope[words.main_place(of_first_scope)]
    _add_finding(page, main, verification)

    if verification.unscored:
        page.heading("Rows that were not scored")
        reasons = verification.unscored_reasons
        page.table(pd.DataFrame({"Reason": reasons.keys(), "Rows": reasons.values()}), _COUNT_FORMATS)
    page.heading(_kind(main))
    _add_details(page, main, cases)
    if len(kinds) > 1:
        page.heading("All classes and horizons")
        _add_overview(page, kinds)
        for rows in kinds:
            if rows is not main:
                with page.folded(heading(rows)):
                    _add_main_scores(page, rows)
                    page.text(explain_intervals(rows))
                    _add_details(page, rows, cases)
    return page


def _named(verification: Verification, rows: pd.DataFrame) -> pd.DataFrame:
    """Add a column `name` with each row's forecaster, followed by the lead time if there are several lead times."""
    if "lead" not in verification.entry_columns:
        return rows.assign(name=rows["forecaster"])
    return rows.assign(name=(rows["forecaster"] + ", " + rows["lead"]).str.removesuffix(", "))


def _kind(scores: pd.DataFrame) -> str:
    """Describe what a group of scores is for, such as "Full disk, M or stronger within 24 h"."""
    scope, flare_class, hours = scores[KIND].iloc[0]
    return f"{scope.capitalize()}, {words.target(flare_class, hours)}"


def _later_entries(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the scores that are compared with a reference: all but the first row and the baselines."""
    return scores[~scores["forecaster"].isin(BASELINES)].iloc[1:]


def _add_finding(page: Page, scores: pd.DataFrame, verification: Verification) -> None:
    first, others = scores.iloc[0].copy(), _later_entries(scores)
    others = others[(others["reference"] == first["reference"]) & (others["paired_cases"] > 0)]
    if first["forecaster"] == ONLY_FORECASTER:
        first["name"] = f"the {first['name']}"
    where = "in a region" if first["scope"] == REGIONS else "on the full disk"
    subject = words.subject(first["flare_class"], first["horizon_h"], where)
    page.finding(words.finding(subject, first, others))
    _add_main_scores(page, scores)
    page.text(
        f"{words.MAIN_SCORES_EXPLAINED} Two baselines are shown. Climatology always forecasts the share of these "
        "cases that flared. Persistence forecasts a flare if the previous window had a flare. "
        f"{explain_intervals(scores)}"
    )
    if verification.unscored:
        rows = len(verification.cases) + verification.unscored
        page.text(f"{verification.unscored:,} of the {rows:,} rows could not be scored. The reasons follow.")


def _add_main_scores(page: Page, scores: pd.DataFrame, heading: str = "Forecaster") -> None:
    page.table(tables.score_table(scores, heading).join(tables.case_counts(scores)), _COUNT_FORMATS)


def _add_overview(page: Page, kinds: list[pd.DataFrame]) -> None:
    """Add one row for each scope, class and horizon, with the scores of its first forecaster."""
    firsts = pd.concat(rows.iloc[:1] for rows in kinds)
    labels = pd.Series(map(_kind, kinds), firsts.index)
    if firsts["name"].nunique() > 1:
        labels += ": " + firsts["name"]
    elif any(len(_later_entries(rows)) for rows in kinds):
        page.text(
            f"These are the scores of {firsts['name'].iloc[0]}. Open a line below for the other forecasters."
        )
    _add_main_scores(page, firsts.assign(name=labels), "What is forecast")
    if (firsts["interval_note"] != "").any():
        page.text("A score with no interval comes from too few regions or solar rotations to be reliable.")


def _add_details(page: Page, scores: pd.DataFrame, cases: pd.DataFrame) -> None:
    """Add the paired differences, the charts and every score of one scope, class and horizon."""
    others = _later_entries(scores)
    if len(others):
        page.text(
            "Forecasters may have forecast different cases, so compare them by these differences. Each is a "
            "forecaster's score minus its reference's score, on the cases that both forecast."
        )
        pairing = {"Reference": others["reference"], "Shared cases": others["paired_cases"]}
        page.table(tables.difference_table(others, "Forecaster").assign(**pairing), _COUNT_FORMATS)
    own_cases = cases[(cases[KIND] == scores[KIND].iloc[0]).all(axis=1)]
    curves = {curve.name: curve for curve in skill_curves(own_cases, "name")}
    charts.add_skill_charts(page, [curves[name] for name in scores["name"].unique() if name in curves])
    with page.folded("Every score"):
        page.table(tables.every_score(scores))
