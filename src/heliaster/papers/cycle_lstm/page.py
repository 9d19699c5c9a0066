"""The report page that compares the reproduced sunspot LSTM with the paper's published results."""

import pandas as pd

from heliaster.papers.cycle_lstm.protocol import Reproduction
from heliaster.reports.cycle import words
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page

LOOK_AHEAD = (
    "These errors are optimistic, because the paper's protocol looks ahead in three ways. Its last smoothed input "
    "includes six test months, its cycle position counts from minima that were known only later, and its best "
    "setting is chosen on the test data. The other methods get the same six months, and the settings of the default "
    "method, blend, were chosen on many of the test years. For errors without these faults, run "
    "heliaster cycle hindcast from 1960."
)
QUICK = "This was a quick run with a few epochs. It only checks that the command runs, and is no measure of the LSTM."

_ERROR = "Mean RMS error (sunspot number)"
_SUMMARY_TITLES = {
    "method": "Method",
    "rmse_mean": _ERROR,
    "published_mean": "As published",
    "rmse_std": "Standard deviation over slices",
    "setting": "Setting",
}
_CYCLE_TITLES = {
    "method": "Method",
    "peak": "Peak (sunspot number)",
    "peak_month": "Month of the peak",
    "peak_error": "Error of the peak",
    "rmse": "RMS error (sunspot number)",
    "published": "As published",
}
# The theme's series 5 has the colour of the observations.
_STYLES = tuple(f"series-{number}" for number in (0, 1, 2, 3, 4, 6, 7))


def page(result: Reproduction) -> Page:
    """Build the report: the main finding, the errors over the slices, and the forecasts of cycles 21 to 25."""
    report = Page(
        "The sunspot LSTM, reproduced", f"Record to {result.record.as_of} from {result.record.source}."
    )
    if result.quick:
        report.warn([QUICK])
    _add_finding(report, result.summary)
    report.notice(LOOK_AHEAD)

    report.heading("Errors over the slices")
    report.chart(_grid_chart(result.fits))
    for slices, rows in result.summary.groupby("slices", sort=False):
        with report.folded(f"Every method and setting, on {slices} slices"):
            _add_summary(report, rows)

    report.heading("Cycles 21 to 25")
    report.text("Cycles 21 to 24 are forecast from their minima, and cycle 25 from March 2019.")
    report.chart(*(_cycle_chart(cycle, curves) for cycle, curves in result.curves.groupby("cycle")))
    for cycle, rows in result.cycles.groupby("cycle"):
        peak, month = rows[["observed_peak", "observed_month"]].iloc[0]
        with report.folded(
            f"Cycle {cycle}: the highest observed value is {peak:.1f}, in {words.month(month)}"
        ):
            table = rows[list(_CYCLE_TITLES)].rename(columns=_CYCLE_TITLES)
            report.table(
                table, dict.fromkeys(table.select_dtypes("number"), ".1f") | {"Error of the peak": "+.1%"}
            )
    return report


def _add_finding(report: Page, summary: pd.DataFrame) -> None:
    """Add the comparison of the best LSTM with the published result and the other methods, on the 11 slices."""
    slices = summary["slices"].iloc[0]
    rows = summary[summary["slices"] == slices]
    # The other methods are shown as they do on the LSTM's own training months.
    rows = rows[rows["setting"].str.contains("best here|the slice alone")].sort_values("rmse_mean")
    lstm, other = rows[rows["method"] == "lstm"].iloc[0], rows[rows["method"] != "lstm"].iloc[0]
    report.finding(
        f"Over {slices} slices of the record, the best LSTM has a mean RMS error of {lstm['rmse_mean']:.1f} in the "
        f"smoothed sunspot number, and the paper reports {lstm['published_mean']:.1f}. The best other method "
        f"on the same slices, {other['method']}, has {other['rmse_mean']:.1f}."
    )
    _add_summary(report, rows)
    report.text(
        "A slice is a stretch of the record to train on, and the ten years after it to test on. A setting such as "
        "6 x 20 means that the LSTM reads 6 time steps that lie 20 months apart."
    )


def _add_summary(report: Page, rows: pd.DataFrame) -> None:
    table = rows[list(_SUMMARY_TITLES)].rename(columns=_SUMMARY_TITLES)
    report.table(table, dict.fromkeys(table.select_dtypes("number"), ".1f"))


def _grid_chart(fits: pd.DataFrame) -> Chart:
    """Draw the LSTM's mean error against its number of time steps, for each slicing and set of inputs."""
    means = fits.groupby(["slices", "inputs", "steps"], as_index=False)["rmse"].mean()
    ticks = [(steps, str(steps)) for steps in sorted(means["steps"].unique().tolist())]
    x = axes.Axis(ticks[0][0], ticks[-1][0], ticks, logarithmic=True, title="Time steps")
    chart = Chart(
        "The LSTM's error for each number of time steps", x, axes.numbers(means["rmse"], title=_ERROR)
    )
    legend = {}
    for style, ((slices, inputs), rows) in zip(_STYLES, means.groupby(["slices", "inputs"]), strict=False):
        legend[style] = f"{slices} slices, {inputs}"
        chart.line(rows["steps"], rows["rmse"], style)
        chart.dot(rows["steps"], rows["rmse"], style)
        texts = (
            f"{legend[style]}\n{row.steps} steps: mean RMS error {row.rmse:.1f}" for row in rows.itertuples()
        )
        chart.read_out_points(rows["steps"], rows["rmse"], texts)
    chart.legend = legend
    return chart


def _cycle_chart(cycle: int, curves: pd.DataFrame) -> Chart:
    """Draw each method's forecast of one cycle, and what was observed."""
    forecasts = curves.pivot(index="month", columns="method", values="ssn")[curves["method"].unique()]
    values = forecasts.assign(observed=curves.groupby("month")["observed"].first())
    months = pd.to_datetime(values.index)
    y = axes.numbers(0, values, title="Smoothed sunspot number")
    chart = Chart(f"Cycle {cycle}", axes.times(months[0], months[-1]), y)
    chart.legend = dict(zip(_STYLES, forecasts, strict=False)) | {"plain": "observed"}
    for style, name in chart.legend.items():
        chart.line(months, values[name], style if name == "observed" else f"{style} thin")
    chart.unknown(pd.Timestamp(values["observed"].last_valid_index()), months[-1], "not observed yet")
    texts = (
        "\n".join([words.month(month), *(f"{name} {value:.0f}" for name, value in row.dropna().items())])
        for month, row in values.iterrows()
    )
    chart.read_out(months, texts)
    return chart
