"""Charts of forecast skill: ROC curves, reliability diagrams, and score differences between forecasters."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pandas as pd

from heliaster.flares.verification.curves import PROBABILITY_TICKS, SkillCurves, probability_limits
from heliaster.reports.flare_scores.words import SCORES
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page

_MOST_CURVES = 8
"""The theme has this many colours."""
_ROC_STEPS = 100
_LONGEST_NAME = 24
_ROW_PIXELS = 24
_HEIGHT = 240


def add_skill_charts(page: Page, curves: Sequence[SkillCurves]) -> None:
    """Add the forecasters' ROC curves and reliability diagram to `page`, with a caption on how to read them."""
    drawn = curves[:_MOST_CURVES]
    caption = (
        "A reliable forecast lies on the dotted line of the reliability diagram. The bars are 95% intervals, and a "
        "bin in which no case flared lies on the bottom edge."
    )
    charts = [reliability_chart(drawn)]
    if any(len(curve.roc) for curve in drawn):
        charts.insert(0, roc_chart(drawn))
        caption = (
            "The nearer a ROC curve comes to the top left, the better. "
            f"The dot on each curve marks the forecaster's alert threshold. {caption}"
        )
    if len(curves) > len(drawn):
        caption += f" Only the first {len(drawn)} of {len(curves)} forecasters are drawn."
    page.chart(*charts, caption=caption)


def roc_chart(curves: Sequence[SkillCurves]) -> Chart:
    """Draw each forecaster's ROC curve: the recall against the false-alarm rate, as the alert threshold varies."""
    x = axes.chances("False-alarm rate: share of quiet cases with an alert")
    chart = Chart("ROC curve", x, axes.chances("Recall: share of flaring cases with an alert"), _HEIGHT)
    chart.line([0, 1], [0, 1], "faint dashed")
    chart.legend = _legend(curves)
    for style, curve in zip(chart.legend, curves, strict=True):
        if curve.roc.empty:
            continue
        roc = _thinned(curve.roc)
        chart.line(roc["false_alarm_rate"], roc["recall"], style)
        chart.dot(curve.scores["false_alarm_rate"], curve.scores["recall"], style)
        with_alerts = roc.iloc[1:]
        texts = (
            f"{curve.name}, alert from {_percent(row.threshold)}\nRecall {row.recall:.0%}\n"
            f"False-alarm rate {row.false_alarm_rate:.1%}"
            for row in with_alerts.itertuples()
        )
        chart.read_out_points(with_alerts["false_alarm_rate"], with_alerts["recall"], texts)
    return chart


def reliability_chart(curves: Sequence[SkillCurves]) -> Chart:
    """Draw the reliability diagram: the observed flare rate against the forecast probability.

    Both axes are in log odds, log(p / (1 - p)), which spreads out the small probabilities.
    """
    limits = probability_limits(curves)

    def log_odds(probability: npt.ArrayLike) -> np.ndarray:
        shown = np.clip(np.asarray(probability, float), *limits)
        return np.log(shown / (1 - shown))

    ends = log_odds(limits).tolist()
    ticks = [
        (float(log_odds(tick)), _percent(tick))
        for tick in PROBABILITY_TICKS
        if limits[0] <= tick <= limits[1]
    ]
    x = axes.Axis(ends[0], ends[1], ticks, title="Forecast probability")
    y = axes.Axis(ends[0], ends[1], ticks, title="Share of cases that flared")
    chart = Chart("Reliability", x, y, _HEIGHT, _legend(curves))
    chart.line(ends, ends, "faint dashed")
    for style, curve in zip(chart.legend, curves, strict=True):
        bins = curve.bins
        forecast, observed = log_odds(bins["probability"]), log_odds(bins["observed"])
        is_on_axis = bins["observed"].between(0, 1, "neither")
        chart.segments(forecast, log_odds(bins["low"]), forecast, log_odds(bins["high"]), f"{style} thin")
        chart.line(forecast[is_on_axis], observed[is_on_axis], style)
        chart.dot(forecast, observed, style)
        texts = (
            f"{curve.name}: {_percent(row.probability)}\n{_percent(row.observed)} of {row.cases:,} cases flared"
            for row in bins.itertuples()
        )
        chart.read_out_points(forecast, observed, texts)
    return chart


def difference_chart(others: pd.DataFrame, name: str) -> Chart:
    """Draw each forecaster's difference from the reference in one score, such as "bss", with its 95% interval."""
    low, middle, high = (others[f"{name}_difference{end}"] for end in ("_low", "", "_high"))
    x = axes.numbers(0, low, middle, high, title="Difference; right of the line is better")
    chart = rows_chart(SCORES[name].title, x, others["name"].tolist())
    places = np.arange(len(others))
    chart.segments(0, chart.y.low, 0, chart.y.high, "plain thin")
    chart.segments(low, places, high, places, "ahead")
    chart.dot(middle, places, "ahead")
    chart.read_out_points(middle, places, map("{}\n{:+z.3f}".format, others["name"], middle))
    return chart


def rows_chart(title: str, x: axes.Axis, names: Sequence[str]) -> Chart:
    """Return an empty chart with a labelled row for each name. The rows are at y = 0, 1, 2 and so on from the top."""
    # Long names are shortened in the middle, because their ends tell them apart, as in "logistic without history".
    half = _LONGEST_NAME // 2
    labels = [name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}" for name in names]
    return Chart(title, x, axes.categories(labels, reverse=True), _ROW_PIXELS * (len(names) + 1))


def _legend(curves: Sequence[SkillCurves]) -> dict[str, str]:
    return {f"series-{index}": curve.name for index, curve in enumerate(curves)}


def _thinned(roc: pd.DataFrame) -> pd.DataFrame:
    """Reduce a ROC curve to about 100 evenly spread points, to keep the page small."""
    share_of_the_way = (roc["false_alarm_rate"] + roc["recall"]) / 2
    return roc[~np.floor(_ROC_STEPS * share_of_the_way).duplicated()]


def _percent(probability: float) -> str:
    return f"{probability:.0%}" if probability >= 0.1 else f"{100 * probability:.2g}%"
