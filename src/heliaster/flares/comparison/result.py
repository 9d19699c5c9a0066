"""The result of `compare`: the scores of several methods on the same cases."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from heliaster.core.plotting import BLUE, GREY, Panels, literal, new_figure
from heliaster.errors import InputError
from heliaster.flares.verification.display import MAIN_SCORES, latex_table
from heliaster.flares.verification.intervals import differences_with_intervals, scores_with_intervals
from heliaster.flares.verification.metrics import score
from heliaster.flares.verification.plots import plot_skill

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TARGET = ["flare_class", "horizon_h"]


@dataclass(frozen=True)
class Comparison:
    """The forecasts and scores of several methods on the same test cases. `compare` returns this result.

    The first method is the reference, against which the other methods are measured.

    Attributes
    ----------
    cases
        One row for each `method` and test case, with the forecast `probability` and `alert`. `happened` is 1
        if a flare followed, and otherwise 0. The row also has its `fold`, `flare_class` and `horizon_h`, and
        a `group` that numbers its active region. With several random seeds, each case appears once for each
        `seed`.
    description
        A phrase that says what was forecast and how the cases were split.
    simulated
        True if the inputs were simulated, so that the scores say nothing about real skill.
    """

    cases: pd.DataFrame
    description: str
    simulated: bool = False

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.cases['method'].unique())}: {self.description}>"

    @property
    def reference(self) -> str:
        """The name of the method that the other methods are measured against."""
        return self.cases["method"].iloc[0]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A DataFrame of scores, with one row for each flare class, horizon and method.

        A row has the number of `cases`, the confusion matrix, and the scores, such as `bss`, `tss` and `auc`.
        Columns such as `tss_difference` hold the method's score minus the reference's. Columns that end in
        `_low` and `_high` hold 95% confidence intervals. If too few regions flared for an interval,
        `interval_note` says so.

        With several random seeds, each score is the mean over the seeds. The columns `bss_seed_std`,
        `tss_seed_std` and `auc_seed_std` then hold the standard deviations over the seeds.
        """
        return pd.DataFrame([row for part in self.each_target() for row in _score_methods(part.cases)])

    def each_target(self) -> list[Self]:
        """Split the comparison into one comparison for each pair of flare class and horizon."""
        if not self._target_columns or len(self.cases[self._target_columns].drop_duplicates()) == 1:
            return [self]
        return [
            replace(self, cases=cases) for _, cases in self.cases.groupby(self._target_columns, sort=False)
        ]

    def by_fold(self) -> pd.DataFrame:
        """Return a DataFrame of each method's confusion matrix and scores in each fold, without intervals."""
        keys = [*self._target_columns, "fold", "method"]
        if "seed" not in self.cases:
            return _score_each(self.cases, keys)
        each_seed = _score_each(self.cases, [*keys, "seed"])
        return each_seed.drop(columns="seed").groupby(keys, sort=False, as_index=False).mean()

    def latex(self) -> str:
        """Return a LaTeX table of the BSS, TSS and AUC with their 95% intervals. The table needs no package."""
        caption = (
            f"{self.description}. The difference in BSS is each method's score minus that of "
            f"{self.reference}, on the same cases."
        )
        labels = [*self._target_columns, "method"] if len(self.each_target()) > 1 else ["method"]
        return latex_table(self.scores, labels, caption)

    def plot(
        self, ax: Panels = None, flare_class: str | None = None, horizon_h: int | None = None
    ) -> "Figure":
        """Draw each method's ROC curve and reliability diagram, and the number of cases in each bin of probability.

        If the methods were run with several random seeds, the first seed is drawn.

        Parameters
        ----------
        ax
            Three Matplotlib axes to draw on. By default a new figure is made.
        flare_class, horizon_h
            The flare class and the horizon in hours to draw. The default is the first pair that was compared.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the three panels.
        """
        return plot_skill(self._of_target(flare_class, horizon_h).cases, by="method", ax=ax)

    def plot_differences(
        self, ax: Panels = None, flare_class: str | None = None, horizon_h: int | None = None
    ) -> "Figure":
        """Draw each method's BSS, TSS and AUC minus the reference's, with 95% confidence intervals.

        Parameters
        ----------
        ax
            Three Matplotlib axes to draw on. By default a new figure is made.
        flare_class, horizon_h
            The flare class and the horizon in hours to draw. The default is the first pair that was compared.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds one panel for each score.
        """
        others = self._of_target(flare_class, horizon_h).scores.iloc[1:]
        figure, panels = new_figure(1, 3, size=(9, 1.2 + 0.35 * len(others)), ax=ax, sharey=True)
        for panel, name in zip(panels, MAIN_SCORES, strict=True):
            low, middle, high = (others[f"{name}_difference{end}"] for end in ("_low", "", "_high"))
            panel.hlines(others.index, low, high, color=BLUE)
            panel.plot(middle, others.index, "o", color=BLUE)
            panel.axvline(0, color=GREY, linewidth=1)
            panel.locator_params(axis="x", nbins=4)
            panel.set_xlabel(literal(f"{name.upper()} minus that of {self.reference}"))
        panels[0].set_yticks(others.index, map(literal, others["method"]))
        panels[0].set_ylim(len(others) + 0.5, 0.5)
        return figure

    @property
    def _target_columns(self) -> list[str]:
        return [column for column in _TARGET if column in self.cases]

    def _of_target(self, flare_class: str | None, horizon_h: int | None) -> Self:
        """Return the comparison of the first target with this flare class and horizon. None matches any value."""
        for part in self.each_target():
            case = part.cases.iloc[0]
            if flare_class in (None, case.get("flare_class")) and horizon_h in (None, case.get("horizon_h")):
                return part
        raise InputError(
            "No compared forecast has the `flare_class=` and `horizon_h=` that you asked to plot. Choose a "
            "pair that appears in the table of scores."
        )


def _score_methods(cases: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a row of scores for each method, with its differences from the first method, for one target."""
    target = {column: cases[column].iloc[0] for column in _TARGET if column in cases}
    by_method = dict(list(cases.groupby("method", sort=False)))
    reference = next(iter(by_method.values()))
    rows = []
    for name, own in by_method.items():
        row = {"method": name} | target
        row |= scores_with_intervals(own)
        row |= differences_with_intervals(own, reference)
        if "seed" in own:
            spread = _score_each(own, ["seed"])[list(MAIN_SCORES)].std()
            row |= spread.add_suffix("_seed_std").to_dict()
        rows.append(row)
    return rows


def _score_each(cases: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Group the cases by the columns `keys`, and return one row of scores for each group."""
    rows = []
    for values, part in cases.groupby(keys, sort=False):
        scores = score(part["happened"].to_numpy(), part["probability"].to_numpy(), part["alert"].to_numpy())
        rows.append(dict(zip(keys, values, strict=True)) | scores)
    return pd.DataFrame(rows)
