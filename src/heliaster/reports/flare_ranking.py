"""The report of `flares rank`, which ranks SHARP keywords by their importance for forecasting flares."""

import numpy as np
import pandas as pd

from heliaster.flares.comparison.ranking import MEASURES, Ranking
from heliaster.reports.flare_comparison import SIMULATED
from heliaster.reports.kit import axes
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page
from heliaster.tables import iso

_ROW_PIXELS = 20


def ranking_page(ranking: Ranking) -> Page:
    """Build the report of a keyword ranking: the selected keywords, and three importance measures for all
    keywords.
    """
    first, last = map(iso, ranking.span)
    page = Page("Keyword ranking", f"{ranking.outcome}, learned from {first} to {last}.")
    if ranking.simulated:
        page.notice(SIMULATED)
    add_keyword_ranking(page, ranking)
    return page


def add_keyword_ranking(page: Page, ranking: Ranking) -> None:
    """Add a keyword ranking to `page`: the result, the selected keywords, and a chart for each importance measure."""
    table = ranking.table
    page.finding(
        f"{ranking.selected[0]} ranks first of {len(table)} keywords. Selected: {', '.join(ranking.selected)}."
    )
    _add_table(page, table[table["selected"]])
    page.text(
        "Keywords are ordered by their best rank in any of XGBoost's three measures of importance, and then by "
        "their mean rank. Most SHARP keywords are strongly correlated, so a low rank may only mean that other "
        "keywords carry the same information."
    )
    page.chart(*(_measure_chart(table, measure) for measure in MEASURES))
    with page.folded(f"All {len(table)} keywords"):
        _add_table(page, table)


def _add_table(page: Page, keywords: pd.DataFrame) -> None:
    measures = {name: f"{name.capitalize()} ({meaning})" for name, meaning in MEASURES.items()}
    titles = {"keyword": "Keyword", "meaning": "Meaning", **measures}
    page.table(keywords[list(titles)].rename(columns=titles), bars=measures.values())


def _measure_chart(table: pd.DataFrame, measure: str) -> Chart:
    """Draw one importance measure as a bar for each keyword, longest first, with the selected keywords in colour."""
    rows = table.sort_values(measure, ascending=False)
    names, values = rows["keyword"].tolist(), rows[measure].to_numpy()
    chart = Chart(
        measure.capitalize(),
        x=axes.numbers(0, values, title=MEASURES[measure].capitalize()),
        y=axes.categories(names, reverse=True),
        height=_ROW_PIXELS * len(rows),
        legend={"ahead bars": "selected", "faint bars": "others"},
    )
    places = np.arange(len(rows))
    is_selected = rows["selected"].to_numpy()
    for own, style in ((is_selected, "ahead"), (~is_selected, "faint")):
        chart.bars(0, places[own] - 0.4, values[own], places[own] + 0.4, style)
    chart.read_out_points(values, places, map("{}\n{:,.4g}".format, names, values))
    return chart
