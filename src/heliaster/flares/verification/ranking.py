"""Keywords ranked by how XGBoost uses them, as the LSTM paper chose its inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from heliaster.core.plotting import BLUE, GREY, Panels, new_figure
from heliaster.errors import InputError
from heliaster.flares.data.events import EventSources, read_events
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.keywords import KEYWORDS, log_values
from heliaster.flares.data.sharp import STEP
from heliaster.flares.data.sources import Sources
from heliaster.flares.inputs import known_until, read_sharp
from heliaster.flares.method import parse_keywords
from heliaster.flares.samples import with_keywords
from heliaster.flares.samples.cases import Cases
from heliaster.flares.samples.labels import Target, parse_target
from heliaster.tables import TimeLike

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
    span : the first and last issue time that the ranking learned from.
    """

    table: pd.DataFrame
    target: Target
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
                rows["keyword"], rows[measure], color=[BLUE if kept else GREY for kept in rows["selected"]]
            )
            panel.set(title=measure.capitalize(), xlabel=meaning.capitalize())
        return figure


def rank(
    sharp: Sources,
    events: EventSources,
    *,
    keep: int = 6,
    keywords: Sequence[str] | None = None,
    until: TimeLike | None = None,
    flare_class: str = "M",
    horizon_h: int = 48,
    scale: str = MODERN,
    series: str | None = None,
    harps: Sources | None = None,
) -> Ranking:
    """Rank keywords by XGBoost's weight, gain and cover, and select the best.

    Parameters
    ----------
    sharp, series, harps, events, scale : as for `train`.
    keep : how many to select.
    keywords : the candidates. By default, those that at least nine records in ten have.
    until : use nothing later than this, so that later cases remain a fair test of the selection.

    Examples
    --------
    >>> ranking = rank("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv", keep=3)
    >>> len(ranking.selected)
    3
    """
    target = parse_target(flare_class, horizon_h)
    records, flares = known_until(read_sharp(sharp, series=series, harps=harps), read_events(events), until)
    if keywords is None:
        shares = records.filter(list(KEYWORDS)).notna().mean()
        keywords = list(shares.index[shares >= 0.9 * shares.max()])
    candidates = parse_keywords(keywords)
    return rank_cases(
        Cases.of(with_keywords(records, candidates), flares, target, STEP, scale), candidates, keep
    )


def rank_cases(cases: Cases, keywords: Sequence[str], keep: int) -> Ranking:
    """Rank by the best place in any measure, then by the mean place: the paper took each measure's leaders."""
    import xgboost

    if keep < 1 or not keywords:
        raise InputError(f"Cannot select {keep} of {len(keywords)} keywords. Ask for at least one.")
    matrix = xgboost.DMatrix(
        log_values(cases.samples.latest(keywords), keywords), cases.labels, feature_names=list(keywords)
    )
    booster = xgboost.train({"objective": "binary:logistic"}, matrix, _ROUNDS)
    measured = {measure: booster.get_score(importance_type=measure) for measure in MEASURES}
    table = pd.DataFrame(measured, list(keywords), dtype=float).fillna(0).astype({"weight": "int64"})
    places = table.rank(ascending=False).agg(["min", "mean"], axis=1)
    table = table.loc[places.sort_values(["min", "mean"]).index].reset_index(names="keyword")
    table.insert(1, "meaning", [KEYWORDS[keyword].meaning for keyword in table["keyword"]])
    times = cases.samples.table["issue_time"]
    return Ranking(
        table.assign(selected=table.index < keep), cases.target, (times.min(), times.max()), cases.simulated
    )
