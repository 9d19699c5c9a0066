"""The Matplotlib figures of the LSTM paper's reproduction, and the data that the report's charts share with them."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.plotting import BLUE, GREY, ORANGE, RED, new_figure
from heliaster.flares import Comparison
from heliaster.flares.data.events.classes import CLASS_FLUX
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.verification.plots import CLASS_COLOURS
from heliaster.papers.flare_lstm.protocol import (
    DISJOINT,
    OURS_FOR_F1,
    PUBLISHED,
    SIX_KEYWORDS,
    STORM,
    WITHIN,
    Reproduction,
)
from heliaster.tables import iso

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INFLATED = ("tss", "f1", "auc", "bss")
"""The scores that are compared between the split within regions and the region-disjoint split."""
PUBLISHED_ALERT = PUBLISHED["recall"] - PUBLISHED["tss"], PUBLISHED["recall"]
"""The false-alarm rate and the recall of the paper's LSTM."""
HORIZON_H = 48
FLUX_RANGE = 3e-7, 3e-3
"""The range of the plots' axis of peak X-ray flux, in W/m2."""

_HOUR = pd.Timedelta(hours=1)


class Illustration(NamedTuple):
    """One of the paper's two example forecasts. Both of its tables are indexed by the hours from the issue time.

    Attributes
    ----------
    title
        The NOAA region and the issue time.
    probability
        The LSTM's probability of an M flare within 48 hours.
    keywords
        The window of SHARP keywords that the LSTM read, with each keyword divided by its mean in the window.
    flares
        The region's flares within the 48 hours, with their `goes_class` and their peak `flux` in W/m2, as listed.
    """

    title: str
    probability: float
    keywords: pd.DataFrame
    flares: pd.DataFrame


def illustrations(result: Reproduction) -> list[Illustration]:
    """Return the paper's two example forecasts: one that an M flare followed, and one that none did."""
    samples = result.illustrated.samples
    flares = samples.flares
    assert flares is not None
    listed = flares.table[["goes_class"]].assign(flux=flares.flux("listed"))
    cases = []
    for place, rows in enumerate(samples.window_rows(16)):
        case = samples.table.iloc[place]
        window = samples.records.take(rows)
        record_hours = (window["time"] - case["issue_time"]) / _HOUR
        keywords = window[list(SIX_KEYWORDS)].set_axis(record_hours)
        hours = (flares.table["start"] - case["issue_time"]) / _HOUR
        _, regions = explode_regions(pd.Series([case["noaa_ars"]]))
        followed = np.isin(flares.regions, regions) & hours.between(0, HORIZON_H)
        title = f"AR {case['noaa_ars']} at {iso(case['issue_time'])}"
        own_flares = listed[followed].set_axis(hours[followed])
        cases.append(
            Illustration(title, result.illustrated_probability[place], keywords / keywords.mean(), own_flares)
        )
    return cases


def distinct_curves(result: Reproduction) -> Comparison:
    """Return the comparison on SOLAR-STORM2 without the ensemble's second threshold, whose ROC curve is the same."""
    storm = result.splits[STORM]
    return replace(storm, cases=storm.cases[storm.cases["method"] != OURS_FOR_F1])


def figures(result: Reproduction) -> dict[str, "Figure"]:
    """Return the report's four Matplotlib figures, under the names "ranking", "roc", "inflation" and "cases"."""
    roc = distinct_curves(result).plot()
    roc.axes[0].plot(*PUBLISHED_ALERT, "*", color=RED, markersize=12, label="lstm, as published")
    roc.axes[0].legend(loc="lower right", frameon=False, fontsize="small")
    return {
        "ranking": result.ranking.plot(),
        "roc": roc,
        "inflation": _plot_splits(result),
        "cases": _plot_cases(result),
    }


def _plot_splits(result: Reproduction) -> "Figure":
    """Plot each method's scores under the region-disjoint split and under the split within regions."""
    figure, panels = new_figure(1, len(INFLATED), size=(9, 3.2), sharey=True)
    disjoint, within = result.splits[DISJOINT].scores, result.splits[WITHIN].scores
    for panel, name in zip(panels, INFLATED, strict=True):
        panel.hlines(disjoint["method"], disjoint[name], within[name], color=GREY, linewidth=1)
        panel.plot(disjoint[name], disjoint["method"], "o", color=BLUE, label=DISJOINT)
        panel.plot(within[name], within["method"], "o", color=ORANGE, label=WITHIN)
        panel.set_xlabel(name.upper())
    panels[0].axvline(PUBLISHED["tss"], color=RED, linestyle=":", label="published LSTM")
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _plot_cases(result: Reproduction) -> "Figure":
    """Plot the keywords before each of the paper's two example forecasts, and the flares after it."""
    figure, panels = new_figure(2, 2, size=(9, 5.6), sharex="col")
    for (before, after), case in zip(panels, illustrations(result), strict=True):
        for keyword, values in case.keywords.items():
            before.plot(values, label=keyword)
        before.set(title=case.title, ylabel="Keyword / its mean")
        colours = [CLASS_COLOURS.get(goes_class[0], GREY) for goes_class in case.flares["goes_class"]]
        after.vlines(case.flares.index, FLUX_RANGE[0], case.flares["flux"], colors=colours)
        after.set(title=f"The LSTM gave {case.probability:.0%}", ylabel="Peak X-ray flux, as listed")
        after.set(yscale="log", ylim=FLUX_RANGE, xlim=(0, HORIZON_H))
        after.set_yticks([CLASS_FLUX[name] for name in CLASS_COLOURS], list(CLASS_COLOURS))
    for panel in panels[1]:
        panel.set_xlabel("Hours from the forecast")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    return figure
