"""Plots of flare forecasts and their verification."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heliaster.core.plotting import BLUE, GREY, ORANGE, RED, Panels, new_figure
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.classes import CLASS_FLUX
from heliaster.flares.data.keywords import KEYWORDS
from heliaster.flares.data.noaa import explode_regions
from heliaster.flares.inputs import Inputs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLASS_COLOURS = {"C": BLUE, "M": ORANGE, "X": RED}
_REGION_MARGINS = {"left": 0.08, "right": 0.85, "bottom": 0.09, "top": 0.99, "hspace": 0.09}
_LEAD_IN = pd.Timedelta(hours=6)
_LONGEST_JOINED_GAP = pd.Timedelta(hours=12)


def plot_region(forecasts: pd.DataFrame, inputs: Inputs, ax: Panels = None) -> "Figure":
    """Draw one region's `forecasts` at one horizon, with the keywords, spot area and flares of their span.

    The records of `inputs` are those of the region's HARP.
    """
    from matplotlib import dates, ticker

    figure, (field, risk, flared) = new_figure(
        3, size=(9, 5.2), margins=_REGION_MARGINS, ax=ax, sharex=True, height_ratios=[3, 3, 2]
    )
    first, now = forecasts["issue_time"].min() - _LEAD_IN, forecasts["issue_time"].max()
    regions = explode_regions(forecasts["noaa_ars"].tail(1))[1]
    if inputs.records is not None:
        records = inputs.records[inputs.records["time"].between(first, now)]
        for keyword in records.filter([name for name, about in KEYWORDS.items() if about.floor]).columns[:6]:
            # Matplotlib breaks a line at NaN, which keeps a gap from looking like data.
            values = records[keyword].mask(records["time"].diff() > _LONGEST_JOINED_GAP)
            field.plot(records["time"], values / values.max(), linewidth=1.2, label=keyword)
    if (spots := inputs.until(now).summaries) is not None:
        area = (
            spots[spots["noaa_ar"].isin(regions) & (spots["valid"] >= first)].groupby("valid")["area"].sum()
        )
        if area.any():
            field.plot(area / area.max(), "o:", color=GREY, markersize=4, label="Spot area")
    field.set(ylabel="Value / its peak", ylim=(0, 1.05))
    for name, rows in forecasts.groupby("flare_class"):
        style = {"color": CLASS_COLOURS[name[0]], "linestyle": "--" if name[1:] else "-", "marker": "."}
        risk.plot(rows["issue_time"], rows["probability"], label=f"{name} or stronger", **style)
    risk.set(ylabel=f"Chance in {forecasts['horizon_h'].iloc[0]} h", ylim=(0, 1.05))
    risk.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    for panel in (field, risk):
        if panel.lines:
            panel.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")
    _mark_flares(flared, regions, first, now, inputs.flares)
    flared.xaxis.set_major_formatter(dates.ConciseDateFormatter(flared.xaxis.get_major_locator()))
    return figure


def _mark_flares(
    panel: Any, regions: np.ndarray, first: pd.Timestamp, now: pd.Timestamp, flares: FlareList | None
) -> None:
    panel.set(ylabel="Flares", ylim=(-6.5, -3))
    panel.set_yticks(np.log10([CLASS_FLUX[name] for name in CLASS_COLOURS]), list(CLASS_COLOURS))
    if flares is None or not len(regions):
        panel.text(0.5, 0.5, "not known", transform=panel.transAxes, ha="center", color=GREY)
        return
    own = flares.table[np.isin(flares.regions, regions) & (flares.known_at <= now)]
    own = own[(own["start"] >= first) & (own["flux"] > 0)]
    colours = [CLASS_COLOURS.get(goes_class[0], GREY) for goes_class in own["goes_class"]]
    panel.vlines(own["start"], -7, np.log10(own["flux"]), colors=colours, linewidth=1.2)
