"""ROC curves and reliability diagrams."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import GREY, Panels, literal, new_figure
from heliaster.flares.plots import CLASS_COLOURS
from heliaster.flares.verification.intervals import frequency_interval
from heliaster.flares.verification.metrics import score

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_IN_BIN = 5
_BIN_EDGES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.75, 0.9)


def reliability(cases: pd.DataFrame) -> pd.DataFrame:
    """Return each bin's `cases`, mean `probability` and `observed` frequency, with its 95% `low` and `high`."""
    rows = []
    for _, in_bin in cases.groupby(np.searchsorted(_BIN_EDGES, cases["probability"])):
        low, high = frequency_interval(in_bin["happened"].to_numpy(), in_bin["group"].to_numpy())
        rows.append((len(in_bin), in_bin["probability"].mean(), in_bin["happened"].mean(), low, high))
    return pd.DataFrame(rows, columns=["cases", "probability", "observed", "low", "high"])


def plot_skill(cases: pd.DataFrame, by: str = "flare_class", ax: Panels = None) -> "Figure":
    """Draw ROC curves, reliability with 95% intervals, and the cases in each bin, for each value of `by`.

    `cases` has `probability`, `alert`, what `happened`, and the `group` that is resampled as a whole.
    """
    from sklearn.metrics import roc_curve

    figure, (roc, diagram, counts) = new_figure(1, 3, size=(11, 4.2), ax=ax, width_ratios=[3, 3, 2])
    colours = CLASS_COLOURS if set(cases[by].unique()) <= set(CLASS_COLOURS) else {}
    for name, rows in cases.groupby(by, sort=False):
        happened, probability, alert = (
            rows[column].to_numpy() for column in ("happened", "probability", "alert")
        )
        bins = reliability(rows)
        (line,) = counts.plot(bins["probability"], bins["cases"], ".-", color=colours.get(name))
        style = {"color": line.get_color(), "markersize": 4}
        bins = bins[bins["cases"] >= _FEWEST_IN_BIN]
        diagram.plot(bins["probability"], bins["observed"], "o-", **style)
        diagram.vlines(bins["probability"], bins["low"], bins["high"], color=line.get_color(), alpha=0.5)
        if happened.min() < happened.max():
            label = f"{literal(str(name))} (AUC {score(happened, probability, alert)['auc']:.3f})"
            roc.plot(*roc_curve(happened, probability)[:2], label=label, **style)
            roc.plot(*rows.groupby("happened")["alert"].mean(), "o", color=line.get_color())
        else:
            roc.plot([], label=f"{literal(str(name))} (one outcome only)", **style)
    roc.set(title="ROC, with the alert as a dot", xlabel="False-alarm rate", ylabel="Recall")
    diagram.set(
        title="Reliability, with 95% intervals", xlabel="Forecast probability", ylabel="Observed frequency"
    )
    counts.set(title="Cases in each bin", xlabel="Forecast probability", yscale="log", xlim=(-0.05, 1.05))
    for panel in (roc, diagram):
        panel.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    roc.legend(loc="lower right", frameon=False, fontsize="small")
    return figure
