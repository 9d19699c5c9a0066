"""The scores of several forecasters on the same cases."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import BLUE, GREY, Panels, literal, new_figure
from heliaster.flares.verification.display import latex_table
from heliaster.flares.verification.intervals import differences_with_intervals, scores_with_intervals
from heliaster.flares.verification.metrics import score
from heliaster.flares.verification.plots import plot_skill

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAIN_SCORES = ("bss", "tss", "auc")


@dataclass(frozen=True)
class Comparison:
    """How methods did against the first of them.

    Attributes
    ----------
    cases : each `method`'s `probability` and `alert` for the same cases in the same order, with their `fold`,
        the `group` that is resampled as a whole, and what `happened`.
    description : the target and the split, in words.
    """

    cases: pd.DataFrame
    description: str
    simulated: bool = False

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.cases['method'].unique())}: {self.description}>"

    @property
    def reference(self) -> str:
        return self.cases["method"].iloc[0]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each `method`: `cases`, the confusion matrix, and the scores of `verification.metrics`.

        `tss_difference` and its like are the method's score less the reference's. Scores and differences have
        95% intervals in `*_low` and `*_high`. Where too few regions flared for that, `interval_note` says so.
        """
        by_method = dict(list(self.cases.groupby("method", sort=False)))
        rows = [
            {"method": name}
            | scores_with_intervals(cases)
            | differences_with_intervals(cases, by_method[self.reference])
            for name, cases in by_method.items()
        ]
        return pd.DataFrame(rows)

    def by_fold(self) -> pd.DataFrame:
        """Return each `fold` and `method`'s confusion matrix and scores, without intervals."""
        rows = [
            {"fold": fold, "method": name} | score(*_outcome(rows))
            for fold, in_fold in self.cases.groupby("fold", sort=False)
            for name, rows in in_fold.groupby("method", sort=False)
        ]
        return pd.DataFrame(rows)

    def latex(self) -> str:
        """Return the main scores and their intervals as a LaTeX table."""
        return latex_table(self.scores, ["method"], f"{self.description}.")

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw each method's ROC curve and reliability diagram."""
        return plot_skill(self.cases, by="method", ax=ax)

    def plot_differences(self, ax: Panels = None) -> "Figure":
        """Draw the other methods' differences from the reference, with their intervals."""
        others = self.scores.iloc[1:]
        figure, panels = new_figure(1, 3, size=(9, 1.2 + 0.35 * len(others)), ax=ax, sharey=True)
        for panel, name in zip(panels, MAIN_SCORES, strict=True):
            low, middle, high = (others[f"{name}_difference{end}"] for end in ("_low", "", "_high"))
            panel.hlines(others.index, low, high, color=BLUE)
            panel.plot(middle, others.index, "o", color=BLUE)
            panel.axvline(0, color=GREY, linewidth=1)
            panel.locator_params(axis="x", nbins=4)
            panel.set_xlabel(literal(f"{name.upper()} less that of {self.reference}"))
        panels[0].set_yticks(others.index, map(literal, others["method"]))
        panels[0].set_ylim(len(others) + 0.5, 0.5)
        return figure


def _outcome(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return rows["happened"].to_numpy(), rows["probability"].to_numpy(), rows["alert"].to_numpy()
