"""Keywords ranked by how XGBoost uses them, as the LSTM paper chose its inputs."""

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
    "weight": "splits that use it",
    "gain": "mean fall in loss at a split",
    "cover": "mean sample weight at a split",
}
_ROUNDS = 100


@dataclass(frozen=True)
class Ranking:
    """Keywords from the most important down.

    Attributes
    ----------
    table : `keyword`, its `meaning`, XGBoost's `weight`, `gain` and `cover`, and whether it is `selected`.
    outcome : what was predicted, in words.
    span : the first and last issue time that the ranking learned from.
    """

    table: pd.DataFrame
    outcome: str
    span: tuple[pd.Timestamp, pd.Timestamp]
    simulated: bool

    def __repr__(self) -> str:
        return f"<Ranking of {len(self.table)} keywords: {', '.join(self.selected)} selected>"

    @property
    def selected(self) -> tuple[str, ...]:
        return tuple(self.table.loc[self.table["selected"], "keyword"])

    def plot(self, ax: Panels = None) -> "Figure":
        """Draw each measure, with the selected keywords in colour."""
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
    """Rank keywords by XGBoost's weight, gain and cover, and select the best.

    Parameters
    ----------
    columns, timezone, time_format : as for `read_sharp`.
    sharp, series, harps, events, label, flare_class, horizon_h, scale : as for `make_trial`.
    keep : how many to select.
    keywords : the candidates. By default the numeric columns that nine records in ten have, but for keys,
        positions and errors.
    until : use nothing later than this, so that later cases remain a fair test of the selection.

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
    """Rank by the best place in any measure, then by the mean place: the paper took each measure's leaders."""
    xgboost = import_xgboost()

    if keep < 1 or not keywords:
        raise InputError(f"Cannot select {keep} of {len(keywords)} keywords. Ask for at least one.")
    matrix = xgboost.DMatrix(log_values(cases.samples.latest(keywords), keywords), cases.labels)
    booster = xgboost.train({"objective": "binary:logistic"}, matrix, _ROUNDS)
    measured = {measure: booster.get_score(importance_type=measure) for measure in MEASURES}
    table = pd.DataFrame(measured, [f"f{place}" for place in range(len(keywords))], dtype=float)
    table = table.set_axis(list(keywords)).fillna(0).astype({"weight": "int64"})
    places = table.rank(ascending=False).to_numpy()
    table = table.iloc[np.lexsort([places.mean(axis=1), places.min(axis=1)])].reset_index(names="keyword")
    table.insert(
        1, "meaning", [KEYWORDS[name].meaning if name in KEYWORDS else "" for name in table["keyword"]]
    )
    times = cases.samples.table["issue_time"]
    return Ranking(
        table.assign(selected=table.index < keep),
        f"{cases.target.flare_class} or stronger within {cases.target.horizon_h} h",
        (times.min(), times.max()),
        cases.simulated,
    )
