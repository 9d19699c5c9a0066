"""The reports of `spectra evaluate` and `spectra train`, which compare measured stellar parameters with known
values.
"""

from collections.abc import Sequence

import pandas as pd

from heliaster.core.wording import listed
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page
from heliaster.reports.spectra.browser import add_browser
from heliaster.reports.spectra.catalogue import add_problems, how_measured
from heliaster.reports.spectra.held import Reader
from heliaster.reports.spectra.names import StarNames
from heliaster.spectra import Evaluation, StellarModel
from heliaster.spectra.display import comparison, label_format, symbol, title, unit, with_unit

_TITLES = {
    "label": "Label",
    "spectra": "Spectra",
    "mae": "Mean absolute error",
    "median_error": "Median absolute error",
    "bias": "Bias",
    "std": "Standard deviation",
    "within_1sigma": "Within one sigma",
    "flagged": "Flagged",
}
_REPEAT_TITLES = {
    "label": "Label",
    "pairs": "Pairs of visits",
    "scatter": "Scatter of one visit",
    "error": "Median stated error",
    "within_1sigma": "Within one sigma",
}
_FORMATS = {"Spectra": ",", "Pairs of visits": ",", "Within one sigma": ".0%", "Flagged": ".0%"}
_MOST_TOOLTIPS = 1000


def evaluation_page(
    evaluation: Evaluation, model: StellarModel, read: Reader, *, chosen: Sequence[str] = ()
) -> Page:
    """Build the report of an evaluation: the errors overall, by group and between repeat visits, and a star
    browser.

    `read` is a function that reads the spectra again, and `chosen` names the stars to show first.
    """
    page = Page("Accuracy of stellar parameters", how_measured(model))
    _add_all(page, evaluation, model, read, chosen)
    return page


def training_page(evaluation: Evaluation, model: StellarModel) -> Page:
    """Build the report of a trained model's errors on held-out training stars.

    No spectra are embedded, because each star was measured by a fit that left it out, and not by the final
    model.
    """
    page = Page(
        "Accuracy of the trained model",
        f"Each star was held out of the fit that scored it. {how_measured(model)}",
    )
    _add_all(page, evaluation, model, None, ())
    return page


def amount(value: float, label: str) -> str:
    """Format an error in the stellar parameter `label`, with its unit.

    >>> amount(112.6, "teff"), amount(0.07612, "logg")
    ('113 K', '0.076 dex')
    """
    digits = f"{value:,.0f}" if abs(value) >= 10 else f"{value:#.2g}"
    return f"{digits} {unit(label)}".strip()


def comparison_charts(rows: pd.DataFrame, label: str, names: pd.Series | None = None) -> list[Chart]:
    """Return three charts that compare a measured stellar parameter with its known value, `<label>_true`.

    The charts are the measured against the known value, the error against the measured value, and a
    histogram of the errors. The 1,000 points with the largest errors get tooltips. If the spectra's
    `names` are given, a click on one of those points opens its star in the browser.
    """
    values = comparison(rows, label)
    error_title = with_unit("Measured minus known", label)
    versus = Chart(
        f"{symbol(label)}, measured against known",
        x=axes.numbers(values.known, values.measured, title=f"Known {title(label)}"),
        y=axes.numbers(values.known, values.measured, title=f"Measured {title(label)}"),
    )
    versus.segments(versus.x.low, versus.y.low, versus.x.high, versus.y.high, "plain dashed")
    residuals = Chart(
        f"Errors in {symbol(label)}",
        x=axes.numbers(values.measured, title=f"Measured {title(label)}"),
        y=axes.numbers(0, values.error, title=error_title),
    )
    residuals.segments(residuals.x.low, 0, residuals.x.high, 0, "plain dashed")

    is_flagged = ~rows.get("good", pd.Series(True, rows.index)).loc[values.error.index]
    worst = values.error.abs().nlargest(_MOST_TOOLTIPS).index
    style = label_format(label)
    texts = [
        f"Measured {measured:{style}}, known {known:{style}} {unit(label)}"
        for measured, known in zip(values.measured.loc[worst], values.known.loc[worst], strict=True)
    ]
    if names is not None:
        texts = list(map("{}\n{}".format, names.loc[worst], texts))
    size = "small" if len(rows) > _MOST_TOOLTIPS / 2 else ""
    for chart, x, y in ((versus, values.known, values.measured), (residuals, values.measured, values.error)):
        chart.scatter(x[is_flagged], y[is_flagged], f"M {size}")
        chart.scatter(x[~is_flagged], y[~is_flagged], f"C {size}")
        chart.read_out_points(x.loc[worst], y.loc[worst], texts, keys=None if names is None else worst)
        chart.legend = {"M scatter": "flagged"} if is_flagged.any() else {}

    histogram = Chart(
        f"Distribution of the errors in {symbol(label)}",
        x=axes.numbers(values.edges, title=error_title),
        y=axes.numbers(0, 4, values.counts, title="Spectra"),
    )
    starts, ends = values.edges[:-1], values.edges[1:]
    histogram.bars(starts, 0, ends, values.counts, "C")
    bins = zip(starts, ends, values.counts, strict=True)
    histogram.read_out(
        (starts + ends) / 2,
        (f"{amount(start, label)} to {amount(end, label)}\nSpectra: {count:,}" for start, end, count in bins),
    )
    return [versus, residuals, histogram]


def _add_all(
    page: Page, evaluation: Evaluation, model: StellarModel, read: Reader | None, chosen: Sequence[str]
) -> None:
    """Add everything that the two reports share: the scores, their charts, the star browser and unreadable files."""
    rows, overall, repeats = evaluation.rows, evaluation.overall(), evaluation.repeats()
    names = StarNames.of(rows, evaluation.catalogue)
    if len(overall):
        _add_overall(page, overall, rows)
        page.heading("Against the known labels")
        for label in overall["label"]:
            page.chart(*comparison_charts(rows, label, names.shown))
        _add_groups(page, evaluation.by_group())
    if len(repeats):
        if len(overall):
            page.heading("Between visits of one star")
        _add_repeats(page, repeats)
    misses = [
        (rows[label] - rows[f"{label}_true"]).abs() / rows[f"{label}_err"] for label in overall["label"]
    ]
    misfit = pd.concat(misses, axis=1).max(axis=1) if misses else None
    add_browser(page, rows, model, names, read, chosen=chosen, misfit=misfit)
    add_problems(page, rows, names)


def _add_overall(page: Page, overall: pd.DataFrame, rows: pd.DataFrame) -> None:
    errors = [
        f"{amount(error, label)} in {symbol(label)}"
        for label, error in zip(overall["label"], overall["mae"], strict=True)
    ]
    has_known = rows[[f"{label}_true" for label in overall["label"]]].notna().any(axis=1)
    is_measured = rows["chi2"].notna()
    scored = int((has_known & is_measured).sum())
    page.finding(
        f"On {scored:,} {'spectrum' if scored == 1 else 'spectra'}, the mean absolute error is {listed(errors)}."
    )
    _add_scores(page, overall, _TITLES)
    page.text(
        "An error is the measured value minus the known value, and the bias is the mean error. Flagged spectra are "
        "scored too. If the stated uncertainties are right, about 68% of the errors lie within one sigma."
    )
    if scored < len(rows):
        reasons = {"no measurement": (~is_measured).sum(), "no known label": (is_measured & ~has_known).sum()}
        counts = [f"{count:,} with {reason}" for reason, count in reasons.items() if count]
        page.text(f"Not scored, of the {len(rows):,} spectra: {listed(counts)}.")


def _add_groups(page: Page, by_group: pd.DataFrame) -> None:
    page.heading("By group")
    page.text(
        "Stars are grouped by their known labels, not their measured labels. Giants have log g below 3.5."
    )
    for by, table in by_group[by_group["by"] != "all"].groupby("by", sort=False):
        with page.folded(f"By {by}"):
            _add_scores(page, table, {"group": "Group", **_TITLES})


def _add_repeats(page: Page, repeats: pd.DataFrame) -> None:
    scatters = [
        f"{amount(scatter, label)} in {symbol(label)}"
        for label, scatter in zip(repeats["label"], repeats["scatter"], strict=True)
    ]
    page.finding(f"Visits of one star scatter by {listed(scatters)}.")
    _add_scores(page, repeats, _REPEAT_TITLES)
    page.text(
        "The scatter is a robust standard deviation. The stated errors also include systematic errors, which are "
        "the same on every visit, so the scatter may be somewhat smaller than the stated errors."
    )


def _add_scores(page: Page, scores: pd.DataFrame, titles: dict[str, str]) -> None:
    """Add a table of the `scores` columns that have `titles`. Each row's first cell gives its parameter and unit."""
    table = scores.assign(label=scores["label"].map(title))[list(titles)].rename(columns=titles)
    page.table(table, _FORMATS)
