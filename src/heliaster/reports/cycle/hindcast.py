"""The report of `cycle hindcast`, which scores sunspot forecasts made from past months (the origins)."""

import numpy as np
import pandas as pd

from heliaster.core.wording import counted
from heliaster.cycle import Hindcast
from heliaster.cycle.fans import SUNSPOTS, Fan, monthly_band
from heliaster.cycle.hindcasting import FIRST_UNTUNED_ORIGIN, USUAL_LEADS
from heliaster.cycle.method import HORIZON
from heliaster.cycle.record import SMOOTHING_LAG
from heliaster.reports.cycle import words
from heliaster.reports.cycle.charts import fan_chart, starts
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page

_ONE_YEAR = SMOOTHING_LAG + 12
_FEWEST_OUTCOMES = 10
"""A lead time with fewer known outcomes is left out of the charts, because its scores would be mostly noise."""
_MOST_FORECASTS_DRAWN = 12
_MONTHS_BEFORE = 60
_AHEAD = "Months after the last observed one"
_ERROR, _BIAS = "RMS error (sunspot number)", "Mean error (sunspot number)"
_COVERAGE = "Outcomes within the 90% band"


def hindcast_page(hindcast: Hindcast) -> Page:
    """Build the report of a hindcast: the error and the 90% band's coverage by lead time, and charts of the
    forecasts.
    """
    origins, record = hindcast.table["as_of"].unique(), hindcast.record
    first, last = words.month(origins[0]), words.month(origins[-1])
    extent = f"One origin, {first}" if len(origins) == 1 else f"{len(origins):,} origins, {first} to {last}"
    page = Page(
        f"Sunspot cycle hindcast: {hindcast.table['method'].iloc[0]}",
        f"{extent}. Record to {words.month(record.as_of)} from {record.source}.",
    )
    verified = hindcast.verified()
    if verified.empty:
        page.finding("No outcome is known yet. Start the hindcast earlier to score it.")
    else:
        _add_scores(page, hindcast, verified)
    page.heading("Forecasts beside what happened")
    page.chart(_forecasts_chart(hindcast))
    outcomes = verified["lead"].value_counts()
    leads = [lead for lead in USUAL_LEADS if outcomes.get(lead, 0) >= _FEWEST_OUTCOMES]
    for lead in leads:
        page.chart(_lead_chart(hindcast, verified[verified["lead"] == lead]))
    return page


def _add_scores(page: Page, hindcast: Hindcast, verified: pd.DataFrame) -> None:
    """Add the main result, and the tables and charts of error and coverage. `verified` has the rows with outcomes."""
    # A hindcast of recent months has no outcome at the usual leads, so its longest scored lead is shown.
    longest = verified["lead"].max()
    leads = [lead for lead in USUAL_LEADS if lead <= longest] or [longest]
    scores = hindcast.scores(leads)
    # The first group of origins is "all", or else the only one.
    pooled = scores[scores["origins"] == scores["origins"].iloc[0]]
    page.finding(_finding(pooled[pooled["lead"] <= _ONE_YEAR].iloc[-1]))
    _add_table(page, pooled)
    page.text(
        "Each forecast saw only the months up to its origin. The errors are those of the 13-month smoothed sunspot "
        "number, which is known six months late. A mean error above zero means that the forecasts were too high."
    )
    if len(pooled) < len(scores):
        with page.folded(f"Origins before and from {words.month(FIRST_UNTUNED_ORIGIN)}"):
            page.text("The settings of the default method were chosen on the earlier origins.")
            for origins, rows in scores.drop(pooled.index).groupby("origins"):
                page.heading(f"Origins {origins}", 3)
                _add_table(page, rows)

    by_lead = hindcast.scores(range(1, HORIZON + 1))
    by_lead = by_lead[by_lead["cases"] >= _FEWEST_OUTCOMES]
    if by_lead["lead"].nunique() > 1:
        page.chart(*_skill_charts(by_lead))


def _finding(scores: pd.Series) -> str:
    """Return a sentence with the error and the 90% band's coverage at one lead time."""
    months = scores["months_ahead"]
    distance = counted(abs(months), "month")
    when = f"{distance} {'after' if months > 0 else 'before'} the" if months else "In the"
    if scores["cases"] == 1:
        return (
            f"{when} last observed month, the forecast of the smoothed sunspot number was off by "
            f"{scores['bias']:+z.1f}, and the outcome was {'within' if scores['coverage'] else 'outside'} its 90% "
            "band. One outcome is no measure of skill."
        )
    return (
        f"{when} last observed month, the smoothed sunspot number had an RMS error of {scores['rmse']:.1f}, and "
        f"the 90% band held {scores['coverage']:.0%} of the {scores['cases']:,} outcomes."
    )


def _add_table(page: Page, scores: pd.DataFrame) -> None:
    titles = {
        "months_ahead": _AHEAD,
        "rmse": _ERROR,
        "bias": _BIAS,
        "coverage": _COVERAGE,
        "cases": "Outcomes",
    }
    formats = {_ERROR: ".1f", _BIAS: "+z.1f", _COVERAGE: ".0%", "Outcomes": ","}
    page.table(scores[list(titles)].rename(columns=titles), formats)


def _skill_charts(scores: pd.DataFrame) -> tuple[Chart, Chart]:
    """Draw the RMS error and the 90% band's coverage against lead time, with a curve for each group of origins."""
    x = axes.numbers(scores["months_ahead"].clip(lower=0), title=_AHEAD)
    x = axes.Axis(min(x.low, scores["months_ahead"].min()), x.high, x.ticks, title=_AHEAD)
    error = Chart("Error by lead", x, axes.numbers(0, scores["rmse"], title=_ERROR))
    coverage = Chart("Coverage by lead", x, axes.chances(_COVERAGE))
    coverage.segments(x.low, 0.9, x.high, 0.9, "plain dashed")
    legend = {}
    for place, (origins, rows) in enumerate(scores.groupby("origins")):
        legend[f"series-{place}"] = name = "all origins" if origins == "all" else f"origins {origins}"
        texts = [
            f"{row.months_ahead} months ahead, {name}\nRMS error {row.rmse:.1f}\n"
            f"{row.coverage:.0%} of {row.cases:,} outcomes within the band"
            for row in rows.itertuples()
        ]
        for chart, column in ((error, "rmse"), (coverage, "coverage")):
            chart.line(rows["months_ahead"], rows[column], f"series-{place}")
            chart.read_out_points(rows["months_ahead"], rows[column], texts)
    error.legend, coverage.legend = legend, legend | {"plain dashed": "90%"}
    return error, coverage


def _forecasts_chart(hindcast: Hindcast) -> Chart:
    """Draw the observed sunspot number, the last forecast with its 90% band, and up to 11 earlier forecasts."""
    table, smoothed = hindcast.table, hindcast.record.smoothed
    origins = table["as_of"].unique()
    stride = int(np.ceil(len(origins) / _MOST_FORECASTS_DRAWN))
    last, *earlier = (
        monthly_band(SUNSPOTS, table[table["as_of"] == origin]) for origin in origins[::-stride]
    )
    first_month = pd.Period(origins[0], "M") - _MONTHS_BEFORE
    fan = Fan(SUNSPOTS, smoothed.loc[first_month : last.index[-1]], None, last, None)
    medians = tuple(forecast["middle"] for forecast in earlier)
    chart = fan_chart(fan, "The smoothed sunspot number, and whole forecasts of it", 240, also=medians)
    for median in medians:
        chart.line(starts(median.index), median, "M thin")
    legend = {"plain": "observed", "ahead": f"forecast as of {words.month(origins[-1])}, 90% band"}
    chart.legend = legend | ({"M": counted(len(earlier), "earlier forecast")} if earlier else {})
    if smoothed.index[-1] < last.index[-1]:
        chart.unknown(smoothed.index[-1].to_timestamp(), chart.x.high, "not known yet")
    return chart


def _lead_chart(hindcast: Hindcast, verified: pd.DataFrame) -> Chart:
    """Draw the forecasts of all origins at one lead time, against the observed smoothed sunspot number."""
    band = monthly_band(SUNSPOTS, verified)
    observed = hindcast.record.smoothed.loc[band.index]
    title = f"Forecast {verified['months_ahead'].iloc[0]} months ahead"
    return fan_chart(Fan(SUNSPOTS, observed, None, band, None), title, 140)
