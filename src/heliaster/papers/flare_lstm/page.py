"""The page and the plots of the LSTM paper's reproduction."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heliaster.core.plotting import BLUE, GREY, ORANGE, RED, new_figure
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.classes import CLASS_FLUX
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.plots import CLASS_COLOURS
from heliaster.flares.verification.display import explain_intervals, with_intervals
from heliaster.papers.flare_lstm.protocol import (
    BEST_PUBLISHED_F1,
    DISJOINT,
    OURS,
    OURS_FOR_F1,
    PUBLISHED,
    SIX_KEYWORDS,
    STORM,
    WITHIN,
    Reproduction,
)
from heliaster.reports.flare_comparison import SIMULATED, extent, score_table
from heliaster.reports.flare_ranking import add_keyword_ranking
from heliaster.reports.page import Page
from heliaster.tables import iso

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUICK = "This is a quick run, trained briefly on a sample a day. It shows that the recipe runs, not how well."
SHOWN = ("recall", "false_alarm_rate", "accuracy", "tss", "f1", "bss")

_INFLATED = ("tss", "f1", "auc", "bss")
_HOUR = pd.Timedelta(hours=1)


def summary(result: Reproduction) -> str:
    """Set the main results beside the published ones."""
    seeds, scores = result.seeds, result.splits[STORM].scores.set_index("method")
    return (
        f"Over {len(seeds)} seeds the LSTM's TSS is {seeds['tss'].mean():.3f} (standard deviation "
        f"{seeds['tss'].std():.3f}, {seeds['tss'].min():.3f} to {seeds['tss'].max():.3f}) and its recall "
        f"{seeds['recall'].mean():.3f}; the paper's are {PUBLISHED['tss']} and {PUBLISHED['recall']}. Heliaster's "
        f"ensemble has TSS {scores.at[OURS, 'tss']:.3f} and F1 {scores.at[OURS, 'f1']:.2f}, or F1 "
        f"{scores.at[OURS_FOR_F1, 'f1']:.2f} with a threshold set for that score; the best published F1 on these "
        f"years is {BEST_PUBLISHED_F1:.2f}."
    )


def figures(result: Reproduction) -> dict[str, "Figure"]:
    """Return the plots by name."""
    storm = result.splits[STORM]
    roc = replace(storm, cases=storm.cases[storm.cases["method"] != OURS_FOR_F1]).plot()
    published = PUBLISHED["recall"] - PUBLISHED["tss"], PUBLISHED["recall"]
    roc.axes[0].plot(*published, "*", color=RED, markersize=12, label="lstm, as published")
    roc.axes[0].legend(loc="lower right", frameon=False, fontsize="small")
    return {
        "ranking": result.ranking.plot(),
        "roc": roc,
        "inflation": _plot_splits(result),
        "cases": _plot_cases(result),
    }


def page(result: Reproduction, plots: dict[str, "Figure"]) -> Page:
    """Return the report, with the `plots` of `figures`."""
    report = Page("Flare forecasts by an LSTM: He et al., reproduced", "M1.0 or stronger within 48 hours.")
    if result.quick:
        report.notice(QUICK)
    if result.splits[WITHIN].simulated:
        report.notice(SIMULATED)
    report.text(summary(result))
    _add_storm(report, result, plots)
    _add_inflation(report, result, plots)
    report.heading("Keyword ranking")
    report.text(
        f"Fitted to SOLAR-STORM2's training rows. The six methods use the paper's own: {', '.join(SIX_KEYWORDS)}."
    )
    add_keyword_ranking(report, result.ranking)
    report.heading("The paper's two cases")
    report.figure(
        plots["cases"],
        "Each window, and the region's flares in the 48 hours after it. The paper names no region, so this is the "
        "largest with that outcome nearest that time. The LSTM had not seen it.",
    )
    return report


def _add_storm(report: Page, result: Reproduction, plots: dict[str, "Figure"]) -> None:
    report.heading("The SOLAR-STORM2 rows")
    report.text(
        f"{extent(result.splits[STORM])} {explain_intervals(result.splits[STORM].scores)} "
        "Epochs, calibration and thresholds come from held-out training regions. The ensemble takes all ten "
        "keywords and no flare history."
    )
    published = pd.DataFrame(
        [{"method": "lstm, as published"} | {name: str(value) for name, value in PUBLISHED.items()}]
    )
    table = score_table(result.splits[STORM], SHOWN)
    report.table(pd.concat([published, table])[table.columns])
    report.figure(plots["roc"], "The LSTM is that of seed 0, as in the table.")
    report.text(
        f"The raw threshold is on the network's own output, like the paper's {PUBLISHED['raw_threshold']}. The raw "
        "BSS scores that output as if it were a probability."
    )
    shown = ["raw_threshold", *SHOWN, "raw_bss"]
    report.table(result.seeds[["seed", "epochs", *shown]], dict.fromkeys(shown, ".3f"))


def _add_inflation(report: Page, result: Reproduction, plots: dict[str, "Figure"]) -> None:
    report.heading("What the split within regions adds")
    report.text(
        "The text draws a tenth of each region's samples for testing. Their neighbours, which share 15 of their 16 "
        "records and nearly always their label, stay in training, so a flexible method can recognise the region "
        "without forecasting it. Here the same cases are also predicted from other regions alone. "
        f"{extent(result.splits[WITHIN])} {explain_intervals(result.splits[WITHIN].scores)}"
    )
    report.figure(plots["inflation"], "The same test cases under both splits.")
    inflation = result.inflation
    differences = with_intervals(inflation, [f"{name}_difference" for name in _INFLATED])
    report.heading("Inflation: within regions less region-disjoint", 3)
    report.table(inflation[["method"]].join(differences.set_axis(_INFLATED, axis=1)))
    for split in (WITHIN, DISJOINT):
        report.heading(split.capitalize(), 3)
        report.table(score_table(result.splits[split], SHOWN))


def _plot_splits(result: Reproduction) -> "Figure":
    figure, panels = new_figure(1, len(_INFLATED), size=(9, 3.2), sharey=True)
    fair, leaky = result.splits[DISJOINT].scores, result.splits[WITHIN].scores
    for panel, name in zip(panels, _INFLATED, strict=True):
        panel.hlines(fair["method"], fair[name], leaky[name], color=GREY, linewidth=1)
        panel.plot(fair[name], fair["method"], "o", color=BLUE, label=DISJOINT)
        panel.plot(leaky[name], leaky["method"], "o", color=ORANGE, label=WITHIN)
        panel.set_xlabel(name.upper())
    panels[0].axvline(PUBLISHED["tss"], color=RED, linestyle=":", label="published LSTM")
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    return figure


def _plot_cases(result: Reproduction) -> "Figure":
    samples = result.illustrated.samples
    assert samples.flares is not None
    figure, panels = new_figure(2, 2, size=(9, 5.6), sharex="col")
    for place, ((before, after), rows) in enumerate(zip(panels, samples.window_rows(16), strict=True)):
        case, window = samples.table.iloc[place], samples.records.take(rows)
        for keyword in SIX_KEYWORDS:
            before.plot(
                (window["time"] - case["issue_time"]) / _HOUR,
                window[keyword] / window[keyword].mean(),
                label=keyword,
            )
        before.set(title=f"AR {case['noaa_ars']} at {iso(case['issue_time'])}", ylabel="Keyword / its mean")
        after.set_title(f"The LSTM gave {result.illustrated_probability[place]:.0%}")
        _mark_flares(after, samples.flares, case)
    panels[1, 0].set_xlabel("Hours from the forecast")
    panels[1, 1].set_xlabel("Hours from the forecast")
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False
    )
    return figure


def _mark_flares(panel: Any, flares: FlareList, case: pd.Series) -> None:
    hours = (flares.table["start"] - case["issue_time"]) / _HOUR
    own = np.isin(flares.regions, explode_regions(pd.Series([case["noaa_ars"]]))[1]) & hours.between(0, 48)
    colours = [CLASS_COLOURS.get(goes_class[0], GREY) for goes_class in flares.table["goes_class"][own]]
    panel.vlines(hours[own], 1e-7, flares.flux("listed")[own], colors=colours)
    panel.set(yscale="log", ylim=(3e-7, 3e-4), xlim=(0, 48), ylabel="Peak X-ray flux, as listed")
    panel.set_yticks([CLASS_FLUX[name] for name in CLASS_COLOURS], list(CLASS_COLOURS))
