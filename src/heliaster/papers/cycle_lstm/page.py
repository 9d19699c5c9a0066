"""The page that sets the reproduced cycle paper beside the published one."""

from typing import TYPE_CHECKING

import pandas as pd

from heliaster.core.plotting import new_figure
from heliaster.cycle.plots import years
from heliaster.papers.cycle_lstm.protocol import CYCLES, Reproduction
from heliaster.reports.page import Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LOOK_AHEAD = (
    "The protocol looks ahead three times: its last smoothed input holds six test months, its cycle "
    "position uses minima known only later, and its best setting is picked on the test slices. The other "
    "forecasters get the same six months, and the blend's settings were chosen on years that most slices "
    "test on. A hindcast from 1960 has none of these faults."
)
QUICK = (
    "This was a quick run with a few epochs. It checks that the protocol runs, and is no measure of the LSTM."
)


def page(result: Reproduction) -> Page:
    """Return the tables, the grid and the forecasts of cycles 21 to 25."""
    report = Page(
        "The sunspot LSTM, reproduced", f"Record to {result.record.as_of} from {result.record.source}"
    )
    if result.quick:
        report.notice(QUICK)
    report.notice(LOOK_AHEAD)
    report.heading("RMSE over the slices")
    report.table(result.summary)
    report.figure(_grid(result.fits), "The LSTM's mean RMSE for each step plan.")
    report.heading("Cycles 21 to 25")
    report.figure(
        _cycles(result.curves), "Cycles 21 to 24 are forecast from their minima, and cycle 25 from 2019-03."
    )
    report.table(result.cycles, {"peak": ".1f", "observed_peak": ".1f", "peak_error": "+.1%"})
    return report


def _grid(fits: pd.DataFrame) -> "Figure":
    figure, axes = new_figure()
    for (slices, inputs), rows in fits.groupby(["slices", "inputs"]):
        axes.plot(rows.groupby("steps")["rmse"].mean(), "o-", label=f"{slices} slices, {inputs}")
    axes.set(xscale="log", xlabel="Time steps (the lag is 120 / steps)", ylabel="Mean RMSE")
    axes.set_xticks(fits["steps"].unique(), fits["steps"].unique())
    axes.minorticks_off()
    axes.legend(frameon=False)
    return figure


def _cycles(curves: pd.DataFrame) -> "Figure":
    figure, panels = new_figure(1, len(CYCLES), size=(10, 3.6), sharey=True)
    for axes, (cycle, rows) in zip(panels, curves.groupby("cycle"), strict=True):
        for method, curve in rows.groupby("method", sort=False):
            axes.plot(years(curve["month"]), curve["ssn"], lw=1, label=method)
        axes.plot(years(curve["month"]), curve["observed"], color="black", lw=2, label="observed")
        axes.set_title(f"Cycle {cycle}")
    panels[0].set_ylabel("Smoothed sunspot number")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=7, frameon=False)
    return figure
