"""The page of a keyword ranking."""

from heliaster.flares.comparison.ranking import Ranking
from heliaster.reports.flare_comparison import SIMULATED
from heliaster.reports.page import Page
from heliaster.tables import iso


def ranking_page(ranking: Ranking) -> Page:
    """Return the three measures as plots and a table."""
    first, last = map(iso, ranking.span)
    page = Page("Keyword ranking", f"{ranking.outcome}, learned from {first} to {last}.")
    if ranking.simulated:
        page.notice(SIMULATED)
    add_keyword_ranking(page, ranking)
    return page


def add_keyword_ranking(page: Page, ranking: Ranking) -> None:
    page.text(
        f"Selected: {', '.join(ranking.selected)}. Keywords are ordered by their best place in any of XGBoost's "
        "three measures, then by their mean place. Most SHARP keywords rise and fall together, so a low place "
        "may only mean that others carry the same information."
    )
    page.figure(ranking.plot(), "XGBoost's weight, gain and cover. The selected keywords are blue.")
    page.table(ranking.table.assign(selected=ranking.table["selected"].map({True: "yes", False: ""})))
