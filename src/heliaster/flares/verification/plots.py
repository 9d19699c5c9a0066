"""Matplotlib plots of ROC curves and of reliability diagrams, with axes in log odds to suit rare events."""

from typing import TYPE_CHECKING

import pandas as pd

from heliaster.core.plotting import BLUE, GREY, ORANGE, RED, Panels, literal, new_figure
from heliaster.flares.verification.curves import (
    PROBABILITY_TICKS,
    SkillCurves,
    probability_limits,
    skill_curves,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CLASS_COLOURS = {"C": BLUE, "M": ORANGE, "X": RED}


def plot_skill(cases: pd.DataFrame, by: str = "flare_class", ax: Panels = None) -> "Figure":
    """Draw three panels: the ROC curve, the reliability diagram, and the number of cases in each bin.

    Each value of the column `by`, such as each flare class or each method, gets its own line in every panel.
    """
    figure, (roc, diagram, counts) = new_figure(1, 3, size=(11, 4.2), ax=ax, width_ratios=[3, 3, 2])
    curves = skill_curves(cases, by)
    colours = CLASS_COLOURS if all(curve.name in CLASS_COLOURS for curve in curves) else {}
    limits = probability_limits(curves)
    for curve in curves:
        centres = curve.bins["probability"].clip(*limits)
        (line,) = counts.plot(centres, curve.bins["cases"], ".-", color=colours.get(curve.name))
        _draw_reliability(diagram, curve.bins, limits, line.get_color())
        _draw_roc(roc, curve, line.get_color())

    roc.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    roc.set(title="ROC curve (dot: alert threshold)", xlabel="False-alarm rate", ylabel="Recall")
    roc.legend(loc="lower right", frameon=False, fontsize="small")
    diagram.plot(limits, limits, color=GREY, linestyle=":", linewidth=1)
    diagram.set(title="Reliability, with 95% intervals", xscale="logit", yscale="logit")
    diagram.set(xlabel="Forecast probability", ylabel="Observed frequency")
    counts.set(title="Cases in each bin", xlabel="Forecast probability", xscale="logit", yscale="log")
    ticks = [tick for tick in PROBABILITY_TICKS if limits[0] <= tick <= limits[1]]
    for axis, shown in ((diagram.xaxis, ticks), (diagram.yaxis, ticks), (counts.xaxis, ticks[::2])):
        axis.set_ticks(shown, [f"{100 * tick:g}%" for tick in shown])
        axis.set_ticks([], minor=True)
    diagram.set(xlim=limits, ylim=limits)
    counts.set(xlim=limits)
    return figure


def _draw_reliability(panel: "Axes", bins: pd.DataFrame, limits: tuple[float, float], colour: str) -> None:
    shown = bins[["probability", "observed", "low", "high"]].clip(*limits)
    panel.vlines(shown["probability"], shown["low"], shown["high"], color=colour, alpha=0.5)
    inside = shown[bins["observed"].between(0, 1, "neither")]
    panel.plot(inside["probability"], inside["observed"], "o-", color=colour, markersize=4)
    # Log odds cannot show a frequency of 0 or 1, so a triangle on the edge of the panel marks such a bin.
    for frequency, marker in ((0, "v"), (1, "^")):
        outside = shown[bins["observed"] == frequency]
        panel.scatter(outside["probability"], outside["observed"], marker=marker, color=colour, clip_on=False)


def _draw_roc(panel: "Axes", curve: SkillCurves, colour: str) -> None:
    name, scores = literal(curve.name), curve.scores
    if curve.roc.empty:
        panel.plot([], label=f"{name} (all cases had the same outcome)", color=colour)
        return
    label = f"{name} (AUC {scores['auc']:.3f})"
    panel.plot(curve.roc["false_alarm_rate"], curve.roc["recall"], label=label, color=colour)
    panel.plot(scores["false_alarm_rate"], scores["recall"], "o", color=colour)
