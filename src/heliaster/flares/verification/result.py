"""The scores of forecasts that were set against the flares which followed."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heliaster.core.plotting import Panels
from heliaster.errors import InputError
from heliaster.flares.data.events.classes import least_flux
from heliaster.flares.verification.display import latex_table
from heliaster.flares.verification.intervals import differences_with_intervals, scores_with_intervals
from heliaster.flares.verification.plots import plot_skill

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KIND = ["scope", "flare_class", "horizon_h"]
"""The columns that say what is forecast."""
ENTRY = ["forecaster", "lead"]
"""The columns that say whose forecast it is. Each entry is scored apart."""
BASELINES = ("climatology", "persistence")

_SAME_CASE = ["issue_time", "noaa_ars"]


@dataclass(frozen=True)
class Verification:
    """How forecasts did.

    Attributes
    ----------
    scores : one row for each `scope` ("regions" or "full disk"), `flare_class`, `horizon_h`, `forecaster` and
        `lead`, and then one for "climatology" and one for "persistence". A row has the number of `cases`, the
        confusion matrix, the scores of `heliaster.flares.verification.metrics`, and their 95% intervals in `*_low`
        and `*_high`. `bss_difference` and its like are the row's score less that of its `reference`, on the
        `paired_cases` that both forecast.
    cases : the forecasts that could be scored, with what `happened`.
    unscored_reasons : for each reason why a row could not be scored, in words, the number of such rows.
    """

    scores: pd.DataFrame
    cases: pd.DataFrame
    unscored_reasons: dict[str, int]

    def __repr__(self) -> str:
        return f"<Verification: {len(self.cases):,} forecasts scored, {self.unscored:,} left out>"

    @property
    def unscored(self) -> int:
        """How many rows could not be scored."""
        return sum(self.unscored_reasons.values())

    @cached_property
    def entry_columns(self) -> list[str]:
        """The columns that it takes to tell the rows of one kind apart."""
        return ENTRY if self.cases["lead"].nunique() > 1 else ["forecaster"]

    def plot(
        self,
        scope: str | None = None,
        horizon_h: int | None = None,
        ax: Panels = None,
        flare_class: str | None = None,
    ) -> "Figure":
        """Draw ROC and reliability diagrams, by default of the first scope and the shortest horizon.

        There is a curve for each class. With several forecasters or leads, there is a curve for each of those,
        for `flare_class` or else for the first class.
        """
        cases = self.cases[self.cases["scope"] == (scope or self.scores["scope"].iloc[0])]
        cases = cases[cases["horizon_h"] == (horizon_h or cases["horizon_h"].min())]
        cases = cases if flare_class is None else cases[cases["flare_class"] == flare_class]
        if cases.empty:
            raise InputError(
                "No scored forecast has that scope, horizon and class. Choose those of `scores`."
            )
        if len(cases[ENTRY].drop_duplicates()) == 1:
            return plot_skill(cases, ax=ax)
        cases = cases[cases["flare_class"] == min(cases["flare_class"].unique(), key=least_flux)]
        entries = (
            cases["forecaster"] + ", " + cases["lead"]
            if "lead" in self.entry_columns
            else cases["forecaster"]
        )
        return plot_skill(cases.assign(entry=entries), by="entry", ax=ax)

    def latex(self) -> str:
        """Return the main scores and their intervals as a LaTeX table."""
        caption = (
            "Scores of forecasts of a flare of each class or stronger. The difference in BSS is from the reference, "
            "on the cases that both forecast."
        )
        return latex_table(self.scores, [*KIND, *self.entry_columns, "reference"], caption)


def score_table(cases: pd.DataFrame) -> pd.DataFrame:
    """Return `Verification.scores` for forecasts that have their outcomes."""
    rows = [
        dict(zip(KIND, kind, strict=True)) | row
        for kind, part in cases.groupby(KIND)
        for row in _score_kind(part)
    ]
    table = pd.DataFrame(rows)
    table = table.sort_values("flare_class", key=lambda classes: classes.map(least_flux), kind="stable")
    return table.sort_values("scope", ascending=False, kind="stable", ignore_index=True)


def _score_kind(cases: pd.DataFrame) -> list[dict[str, Any]]:
    """Score each entry and the baselines, for forecasts of one scope, class and horizon."""
    entries = {
        (forecaster, lead): part
        for forecaster, own in cases.groupby("forecaster", sort=False)
        for lead, part in sorted(own.groupby("lead"), key=lambda item: (len(item[0]), item[0]))
    }
    first = next(iter(entries))
    several_leads = cases["lead"].nunique() > 1
    # The baselines forecast every case that any entry does, once.
    distinct = cases if len(entries) == 1 else cases.drop_duplicates(_SAME_CASE)
    before = distinct["happened_before"].fillna(0)
    entries["climatology", ""] = distinct.assign(probability=distinct["happened"].mean(), alert=0)
    entries["persistence", ""] = distinct.assign(probability=before, alert=before)

    rows = []
    for (forecaster, lead), own in entries.items():
        # Another forecaster is set against the first one at the same lead. All others are set against the first row.
        reference = (first[0], lead) if forecaster != first[0] and (first[0], lead) in entries else first
        paired, partners = _paired(own, entries[reference])
        row = {"forecaster": forecaster, "lead": lead} | scores_with_intervals(own)
        row |= {
            "reference": ", ".join(reference) if several_leads else reference[0],
            "paired_cases": len(paired),
        }
        if forecaster == "climatology":
            # Climatology's skill is 0 by definition, in any sample.
            row |= {"bss_low": np.nan, "bss_high": np.nan}
        rows.append(row | differences_with_intervals(paired, partners))
    return rows


def _paired(cases: pd.DataFrame, reference: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of both tables that forecast the same windows and regions, in the same order."""
    if cases.index.equals(reference.index):
        return cases, reference
    left = cases[_SAME_CASE].drop_duplicates().reset_index(names="own")
    right = reference[_SAME_CASE].drop_duplicates().reset_index(names="partner")
    pairs = left.merge(right, on=_SAME_CASE)
    return cases.loc[pairs["own"]], reference.loc[pairs["partner"]]
