"""The result of `verify`: the scores of forecasts against the flares that followed."""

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
"""The columns that define what is forecast: regions or the full disk, the flare class and the horizon."""
ENTRY = ["forecaster", "lead"]
"""The columns that define whose forecast a row is. Each pair of forecaster and lead is scored separately."""
BASELINES = ("climatology", "persistence")

_SAME_CASE = ["issue_time", "noaa_ars"]


@dataclass(frozen=True)
class Verification:
    """The scores of forecasts against the flares that followed. `verify` returns this result.

    Attributes
    ----------
    scores
        One row for each `scope` ("regions" or "full disk"), `flare_class`, `horizon_h`, `forecaster` and
        `lead`. The baselines "climatology" and "persistence" follow the forecasters. A row has the number of
        `cases`, the confusion matrix, and the scores, such as `bss`, `tss` and `auc`. Columns such as
        `bss_low` and `bss_high` hold 95% confidence intervals. Columns such as `bss_difference` hold the
        row's score minus the score of the forecaster named in `reference`, on the `paired_cases` that both
        forecast.
    cases
        The forecasts that were scored. The column `happened` is 1 if a flare followed, and otherwise 0.
    unscored_reasons
        The number of forecasts that could not be scored, for each reason. The keys are sentences.
    """

    scores: pd.DataFrame
    cases: pd.DataFrame
    unscored_reasons: dict[str, int]

    def __repr__(self) -> str:
        return f"<Verification: {len(self.cases):,} forecasts scored, {self.unscored:,} left out>"

    @property
    def unscored(self) -> int:
        """The number of forecasts that could not be scored."""
        return sum(self.unscored_reasons.values())

    @cached_property
    def entry_columns(self) -> list[str]:
        """The columns that label a row of scores: `forecaster`, and also `lead` if there are several leads."""
        return ENTRY if self.cases["lead"].nunique() > 1 else ["forecaster"]

    def plot(
        self,
        scope: str | None = None,
        horizon_h: int | None = None,
        ax: Panels = None,
        flare_class: str | None = None,
    ) -> "Figure":
        """Draw the ROC curves, the reliability diagram and the number of cases in each bin of probability.

        With one forecaster, each flare class gets a curve. With several forecasters or leads, each forecaster
        and lead gets a curve, for one flare class.

        Parameters
        ----------
        scope
            "regions" or "full disk". The default is the scope of the first row of `scores`.
        horizon_h
            The horizon to draw, in hours. The default is the shortest.
        ax
            Three Matplotlib axes to draw on. By default a new figure is made.
        flare_class
            Draw only this class. With several forecasters, the default is the weakest class.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the three panels.
        """
        cases = self.cases[self.cases["scope"] == (scope or self.scores["scope"].iloc[0])]
        cases = cases[cases["horizon_h"] == (horizon_h or cases["horizon_h"].min())]
        if flare_class is not None:
            cases = cases[cases["flare_class"] == flare_class]
        if cases.empty:
            raise InputError(
                "No scored forecast has the `scope=`, `horizon_h=` and `flare_class=` that you asked to "
                "plot. Choose a combination that appears in the table of scores."
            )
        if len(cases[ENTRY].drop_duplicates()) == 1:
            return plot_skill(cases, ax=ax)

        weakest_class = min(cases["flare_class"].unique(), key=least_flux)
        cases = cases[cases["flare_class"] == weakest_class]
        labels = cases["forecaster"]
        if "lead" in self.entry_columns:
            labels = labels + ", " + cases["lead"]
        return plot_skill(cases.assign(entry=labels), by="entry", ax=ax)

    def latex(self) -> str:
        """Return a LaTeX table of the BSS, TSS and AUC with their 95% intervals. The table needs no package."""
        caption = (
            "Scores of forecasts of a flare of each class or stronger. The difference in BSS is the "
            "forecaster's score minus the reference's, on the cases that both forecast."
        )
        return latex_table(self.scores, [*KIND, *self.entry_columns, "reference"], caption)


def score_table(cases: pd.DataFrame) -> pd.DataFrame:
    """Return the table of `Verification.scores`, from forecasts whose outcomes are in the column `happened`."""
    rows = [
        dict(zip(KIND, kind, strict=True)) | row
        for kind, part in cases.groupby(KIND)
        for row in _score_kind(part)
    ]
    table = pd.DataFrame(rows)
    table = table.sort_values("flare_class", key=lambda classes: classes.map(least_flux), kind="stable")
    return table.sort_values("scope", ascending=False, kind="stable", ignore_index=True)


def lead_order(lead: str) -> tuple[int, str]:
    """Return a sort key that orders the names of leads by their numbers, so that "6 h" precedes "24 h"."""
    return len(lead), lead


def _score_kind(cases: pd.DataFrame) -> list[dict[str, Any]]:
    """Score each forecaster and lead, and the two baselines, for one scope, flare class and horizon."""
    entries = {}
    for forecaster, of_forecaster in cases.groupby("forecaster", sort=False):
        for lead in sorted(of_forecaster["lead"].unique(), key=lead_order):
            entries[forecaster, lead] = of_forecaster[of_forecaster["lead"] == lead]
    first_entry = next(iter(entries))
    first_forecaster = first_entry[0]
    several_leads = cases["lead"].nunique() > 1
    # The baselines make one forecast of every case that any forecaster covers.
    distinct = cases if len(entries) == 1 else cases.drop_duplicates(_SAME_CASE)
    flared_before = distinct["happened_before"].fillna(0)
    entries["climatology", ""] = distinct.assign(probability=distinct["happened"].mean(), alert=0)
    entries["persistence", ""] = distinct.assign(probability=flared_before, alert=flared_before)

    rows = []
    for (forecaster, lead), own in entries.items():
        # The reference is the first forecaster at the same lead. The first forecaster's own later leads, and
        # leads that the first forecaster lacks, are compared with the first row.
        reference = (first_forecaster, lead)
        if forecaster == first_forecaster or reference not in entries:
            reference = first_entry
        paired, paired_reference = _paired(own, entries[reference])
        row = {"forecaster": forecaster, "lead": lead} | scores_with_intervals(own)
        row |= {
            "reference": ", ".join(reference) if several_leads else reference[0],
            "paired_cases": len(paired),
        }
        if forecaster == "climatology":
            # Climatology's skill is 0 by definition, in any sample.
            row |= {"bss_low": np.nan, "bss_high": np.nan}
        rows.append(row | differences_with_intervals(paired, paired_reference))
    return rows


def _paired(cases: pd.DataFrame, reference: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows of the two tables that share an issue time and regions, in the same order."""
    if cases.index.equals(reference.index):
        return cases, reference
    left = cases[_SAME_CASE].drop_duplicates().reset_index(names="own")
    right = reference[_SAME_CASE].drop_duplicates().reset_index(names="partner")
    pairs = left.merge(right, on=_SAME_CASE)
    return cases.loc[pairs["own"]], reference.loc[pairs["partner"]]
