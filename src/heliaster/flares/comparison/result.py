"""The scores of several forecasters on the same cases."""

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
    """How methods did against the first of them, which is the reference.

    Attributes
    ----------
    cases : each `method`'s `probability` and `alert` for the same cases in the same order. A case has its `fold`,
        its `flare_class` and `horizon_h`, what `happened`, and the `group` that the intervals leave out as a whole.
        A run with several seeds has the cases once for each `seed`.
    description : the target and the split, in words.
    """

    cases: pd.DataFrame
    description: str
    simulated: bool = False

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.cases['method'].unique())}: {self.description}>"

    @property
    def reference(self) -> str:
        """The name of the method that the others are measured against."""
        return self.cases["method"].iloc[0]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row for each class, horizon and `method`: `cases`, the confusion matrix, and every score.

        `tss_difference` and its like are the method's score less the reference's. Scores and differences have
        95% intervals in `*_low` and `*_high`. Where too few regions flared for that, `interval_note` says so.
        With several seeds, a score is the mean over the seeds, and `bss_seed_std`, `tss_seed_std` and
        `auc_seed_std` are standard deviations over them.
        """
        return pd.DataFrame([row for part in self.each_target() for row in _score_methods(part.cases)])

    def each_target(self) -> list[Self]:
        """Return a comparison for each class and horizon."""
        if not self._target_columns or len(self.cases[self._target_columns].drop_duplicates()) == 1:
            return [self]
        return [
            replace(self, cases=cases) for _, cases in self.cases.groupby(self._target_columns, sort=False)
        ]

    def by_fold(self) -> pd.DataFrame:
        """Return the confusion matrix and scores of each `fold` and `method`, without intervals."""
        keys = [*self._target_columns, "fold", "method"]
        if "seed" not in self.cases:
            return _score_each(self.cases, keys)
        each_seed = _score_each(self.cases, [*keys, "seed"])
        return each_seed.drop(columns="seed").groupby(keys, sort=False, as_index=False).mean()

    def latex(self) -> str:
        """Return the main scores and their intervals as a LaTeX table."""
        caption = f"{self.description}. The difference in BSS is from {self.reference}, on the same cases."
        labels = [*self._target_columns, "method"] if len(self.each_target()) > 1 else ["method"]
        return latex_table(self.scores, labels, caption)

    def plot(
        self, ax: Panels = None, flare_class: str | None = None, horizon_h: int | None = None
    ) -> "Figure":
        """Draw each method's ROC curve and reliability diagram, by default for the first class and horizon.

        Of several seeds, the first is drawn.
        """
        return plot_skill(self._of_target(flare_class, horizon_h).cases, by="method", ax=ax)

    def plot_differences(
        self, ax: Panels = None, flare_class: str | None = None, horizon_h: int | None = None
    ) -> "Figure":
        """Draw the other methods' differences from the reference, by default for the first class and horizon."""
        others = self._of_target(flare_class, horizon_h).scores.iloc[1:]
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

    @property
    def _target_columns(self) -> list[str]:
        return [column for column in _TARGET if column in self.cases]

    def _of_target(self, flare_class: str | None, horizon_h: int | None) -> Self:
        """Return the comparison of the first target that has this class and horizon."""
        for part in self.each_target():
            case = part.cases.iloc[0]
            if flare_class in (None, case.get("flare_class")) and horizon_h in (None, case.get("horizon_h")):
                return part
        raise InputError("No compared forecast has that class and horizon. Choose those of `scores`.")


def _score_methods(cases: pd.DataFrame) -> list[dict[str, Any]]:
    """Score each method against the first, for the cases of one target."""
    target = {column: cases[column].iloc[0] for column in _TARGET if column in cases}
    by_method = dict(list(cases.groupby("method", sort=False)))
    reference = next(iter(by_method.values()))
    rows = []
    for name, own in by_method.items():
        row = (
            {"method": name}
            | target
            | scores_with_intervals(own)
            | differences_with_intervals(own, reference)
        )
        if "seed" in own:
            spread = _score_each(own, ["seed"])[list(MAIN_SCORES)].std()
            row |= spread.add_suffix("_seed_std").to_dict()
        rows.append(row)
    return rows


def _score_each(cases: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Score the cases of each combination of `keys`."""
    rows = []
    for values, part in cases.groupby(keys, sort=False):
        scores = score(part["happened"].to_numpy(), part["probability"].to_numpy(), part["alert"].to_numpy())
        rows.append(dict(zip(keys, values, strict=True)) | scores)
    return pd.DataFrame(rows)
