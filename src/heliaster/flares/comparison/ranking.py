"""The ranking of SHARP keywords by XGBoost's feature importance, by which the LSTM paper chose its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.extras import import_xgboost
from heliaster.core.plotting import BLUE, GREY, Panels, literal, new_figure
from heliaster.errors import InputError
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.keywords import KEYWORDS, log_values
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labelled.reading import read_cases
from heliaster.tables import ColumnChoices, PerFile, TimeLike, reading_choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MEASURES = {
    "weight": "splits that use the keyword",
    "gain": "mean fall in loss at a split",
    "cover": "mean sample weight at a split",
}
_ROUNDS = 100


@dataclass(frozen=True)
class Ranking:
    """SHARP keywords in order of their importance for forecasting flares. `rank` returns this result.

    Attributes
    ----------
    table
        One row for each `keyword`, most important first, with its `meaning` and whether it is `selected`.
        XGBoost's three measures of importance are `weight` (the number of tree splits that use the keyword),
        `gain` (the mean fall in loss at those splits) and `cover` (the mean sample weight at those splits).
    outcome
        A phrase that says what was predicted, such as "M or stronger within 48 h".
    span
        The first and the last issue time of the cases that the ranking used.
    simulated
        True if the records were simulated.
    """

    table: pd.DataFrame
    outcome: str
    span: tuple[pd.Timestamp, pd.Timestamp]
    simulated: bool

    def __repr__(self) -> str:
        return f"<Ranking of {len(self.table)} keywords: {', '.join(self.selected)} selected>"

    @property
    def selected(self) -> tuple[str, ...]:
        """The names of the selected keywords, most important first."""
        return tuple(self.table.loc[self.table["selected"], "keyword"])

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw a bar chart of each measure of importance, with the selected keywords in colour.

        Parameters
        ----------
        ax
            Three Matplotlib axes to draw on. By default a new figure is made.

        Returns
        -------
        matplotlib.figure.Figure
            The figure that holds the three panels.
        """
        figure, panels = new_figure(1, 3, size=(9, 1.4 + 0.26 * len(self.table)), ax=ax)
        for panel, (measure, meaning) in zip(panels, MEASURES.items(), strict=True):
            rows = self.table.sort_values(measure)
            panel.barh(
                list(map(literal, rows["keyword"])),
                rows[measure],
                color=[BLUE if kept else GREY for kept in rows["selected"]],
            )
            panel.set(title=measure.capitalize(), xlabel=meaning.capitalize())
        return figure


def rank(
    sharp: Sources,
    events: EventSources | None = None,
    *,
    label: str | None = None,
    keep: int = 6,
    keywords: Sequence[str] | None = None,
    until: TimeLike | None = None,
    flare_class: str = "M",
    horizon_h: int | None = None,
    scale: str = MODERN,
    series: str | None = None,
    harps: Sources | None = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Ranking:
    """Rank SHARP keywords by their importance for forecasting flares, and select the most important.

    XGBoost fits 100 trees to each case's latest record, and measures each keyword's weight, gain and cover.
    Keywords are ordered by their best rank in any of the three measures, and then by their mean rank.

    Parameters
    ----------
    sharp
        SHARP records: files, folders or DataFrames. See `read_sharp`.
    events
        The list of flares, which labels the cases. See `read_events`.
    label
        The column of `sharp` that holds your own labels, in place of `events`.
    keep
        The number of keywords to select.
    keywords
        The columns to rank. The default is every numeric column that at least 90% of the records have, except
        for identifiers, positions and uncertainties.
    until
        Use no observation after this time, so that later cases remain a fair test of the selected keywords.
    flare_class, horizon_h, scale
        The flare class and the horizon in hours to predict, and the GOES scale of the classes. See
        `make_trial`.
    series, harps, columns, timezone, time_format
        How to read the records. See `read_sharp`.

    Returns
    -------
    Ranking
        The keywords in order, with their measures of importance.

    Examples
    --------
    >>> ranking = rank("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv", keep=3)
    >>> len(ranking.selected)
    3
    """
    with reading_choices(columns, timezone, time_format) as choices:
        cases, candidates, outcome, _ = read_cases(
            sharp,
            events,
            label=label,
            keywords=keywords,
            all_features=True,
            until=until,
            flare_class=flare_class,
            horizon_h=horizon_h,
            scale=scale,
            series=series,
            harps=harps,
            choices=choices,
        )
    return replace(rank_cases(cases, candidates, keep), outcome=outcome)


def rank_cases(cases: Cases, keywords: Sequence[str], keep: int) -> Ranking:
    """Rank the keywords on labelled cases, and select the first `keep`.

    Keywords are ordered by their best rank in any measure, and then by their mean rank. This follows the
    paper, which took the leading keywords of each measure.
    """
    xgboost = import_xgboost()

    if keep < 1 or not keywords:
        raise InputError(
            f"It is not possible to select {keep} of {len(keywords)} keywords. Give at least one keyword to "
            "rank, and select at least one."
        )
    matrix = xgboost.DMatrix(log_values(cases.samples.latest(keywords), keywords), cases.labels)
    booster = xgboost.train({"objective": "binary:logistic"}, matrix, _ROUNDS)
    measured = {measure: booster.get_score(importance_type=measure) for measure in MEASURES}
    # XGBoost calls the features f0, f1 and so on, and omits any feature that no tree uses.
    feature_names = [f"f{index}" for index in range(len(keywords))]
    table = pd.DataFrame(measured, feature_names, dtype=float)
    table = table.set_axis(list(keywords)).fillna(0).astype({"weight": "int64"})
    ranks = table.rank(ascending=False).to_numpy()
    order = np.lexsort([ranks.mean(axis=1), ranks.min(axis=1)])
    table = table.iloc[order].reset_index(names="keyword")
    meanings = [KEYWORDS[name].meaning if name in KEYWORDS else "" for name in table["keyword"]]
    table.insert(1, "meaning", meanings)
    times = cases.samples.table["issue_time"]
    return Ranking(
        table.assign(selected=table.index < keep),
        f"{cases.target.flare_class} or stronger within {cases.target.horizon_h} h",
        (times.min(), times.max()),
        cases.simulated,
    )
