"""ROC curves, and reliability diagrams that suit rare events."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import GREY, Panels, literal, new_figure
from heliaster.flares.plots import CLASS_COLOURS
from heliaster.flares.verification.intervals import frequency_interval
from heliaster.flares.verification.metrics import score

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Each bin is about as wide as the others in log odds, so that 0.3% and 3% do not share one.
_BIN_EDGES = (0.001, 0.003, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99)
_FEWEST_EXPECTED = 3
_TICKS = (0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99)


def reliability(cases: pd.DataFrame) -> pd.DataFrame:
    """Return each bin's `cases`, mean `probability` and `observed` frequency, with its 95% `low` and `high`.

    Neighbouring bins are joined until the forecasts in each expect three flares and three quiet cases. The
    outcomes play no part in that.
    """
    narrow_bins = np.searchsorted(_BIN_EDGES, cases["probability"])
    flares = np.bincount(narrow_bins, cases["probability"])
    expected = np.column_stack([flares, np.bincount(narrow_bins) - flares])
    joined_bins = np.zeros(len(expected), np.int64)
    first = 0
    for place in range(1, len(expected)):
        before, after = expected[first:place].sum(axis=0), expected[place:].sum(axis=0)
        if min(*before, *after) >= _FEWEST_EXPECTED:
            first = place
        joined_bins[place] = first
    rows = []
    for _, in_bin in cases.groupby(joined_bins[narrow_bins]):
        low, high = frequency_interval(in_bin["happened"].to_numpy(), in_bin["group"].to_numpy())
        rows.append((len(in_bin), in_bin["probability"].mean(), in_bin["happened"].mean(), low, high))
    return pd.DataFrame(rows, columns=["cases", "probability", "observed", "low", "high"])


def plot_skill(cases: pd.DataFrame, by: str = "flare_class", ax: Panels = None) -> "Figure":
    """Draw the ROC curve, the reliability and the cases in each bin, for each value of the column `by`.

    `cases` has `probability`, `alert`, what `happened`, and the `group` of forecasts that share their luck.
    """
    figure, (roc, diagram, counts) = new_figure(1, 3, size=(11, 4.2), ax=ax, width_ratios=[3, 3, 2])
    colours = CLASS_COLOURS if set(cases[by].unique()) <= set(CLASS_COLOURS) else {}
    curves = dict(list(cases.groupby(by, sort=False)))
    bins = {name: reliability(rows) for name, rows in curves.items()}
    limits = _limits(pd.concat(bins.values()))
    for name, rows in curves.items():
        centres = bins[name]["probability"].clip(*limits)
        (line,) = counts.plot(centres, bins[name]["cases"], ".-", color=colours.get(name))
        _draw_reliability(diagram, bins[name], limits, line.get_color())
        _draw_roc(roc, rows, literal(str(name)), line.get_color())

    roc.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    roc.set(title="ROC, with the alert as a dot", xlabel="False-alarm rate", ylabel="Recall")
    roc.legend(loc="lower right", frameon=False, fontsize="small")
    diagram.plot(limits, limits, color=GREY, linestyle=":", linewidth=1)
    diagram.set(title="Reliability, with 95% intervals", xscale="logit", yscale="logit")
    diagram.set(xlabel="Forecast probability", ylabel="Observed frequency")
    counts.set(title="Cases in each bin", xlabel="Forecast probability", xscale="logit", yscale="log")
    ticks = [tick for tick in _TICKS if limits[0] <= tick <= limits[1]]
    for axis, shown in ((diagram.xaxis, ticks), (diagram.yaxis, ticks), (counts.xaxis, ticks[::2])):
        axis.set_ticks(shown, [f"{100 * tick:g}%" for tick in shown])
        axis.set_ticks([], minor=True)
    diagram.set(xlim=limits, ylim=limits)
    counts.set(xlim=limits)
    return figure


def _limits(bins: pd.DataFrame) -> tuple[float, float]:
    """Return the range of probabilities that shows every bin with a margin. Log odds cannot show 0 or 1."""
    values = np.append(bins["probability"], bins["observed"][bins["observed"].between(0, 1, "neither")])
    return np.clip(values.min() / 3, _TICKS[0] / 2, 0.05), np.clip(1 - (1 - values.max()) / 2, 0.55, 0.997)


def _draw_reliability(panel: "Axes", bins: pd.DataFrame, limits: tuple[float, float], colour: str) -> None:
    shown = bins[["probability", "observed", "low", "high"]].clip(*limits)
    panel.vlines(shown["probability"], shown["low"], shown["high"], color=colour, alpha=0.5)
    inside = shown[bins["observed"].between(0, 1, "neither")]
    panel.plot(inside["probability"], inside["observed"], "o-", color=colour, markersize=4)
    # A bin in which no case flared, or in which every case did, lies off the axis. A triangle points to it.
    for frequency, marker in ((0, "v"), (1, "^")):
        outside = shown[bins["observed"] == frequency]
        panel.scatter(outside["probability"], outside["observed"], marker=marker, color=colour, clip_on=False)


def _draw_roc(panel: "Axes", cases: pd.DataFrame, name: str, colour: str) -> None:
    from sklearn.metrics import roc_curve

    happened, probability = cases["happened"].to_numpy(), cases["probability"].to_numpy()
    if happened.min() == happened.max():
        panel.plot([], label=f"{name} (one outcome only)", color=colour)
        return
    scores = score(happened, probability, cases["alert"].to_numpy())
    false_alarm_rate, recall, _ = roc_curve(happened, probability)
    panel.plot(false_alarm_rate, recall, label=f"{name} (AUC {scores['auc']:.3f})", color=colour)
    panel.plot(scores["false_alarm_rate"], scores["recall"], "o", color=colour)
