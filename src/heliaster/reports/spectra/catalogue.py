"""The page of `spectra measure`."""

from collections.abc import Sequence

import pandas as pd

from heliaster.reports.page import Page
from heliaster.reports.spectra.browser import add_browser
from heliaster.reports.spectra.held import Reader
from heliaster.reports.spectra.names import StarNames
from heliaster.spectra import StellarModel
from heliaster.spectra.io.catalogue import Catalogue

_PROBLEMS_SHOWN = 20


def catalogue_page(
    rows: pd.DataFrame,
    model: StellarModel,
    read: Reader,
    *,
    chosen: Sequence[str] = (),
    catalogue: Catalogue | None = None,
) -> Page:
    """Return the browser of the `rows` that `model` measured.

    Parameters
    ----------
    read : reads the spectra again.
    chosen : the names of the stars that the page opens with.
    catalogue : a table with more names for the stars.
    """
    names = StarNames.of(rows, catalogue)
    page = Page("Stellar parameters", f"{_tally(rows)} {how_measured(model)}")
    add_browser(page, rows, model, names, read, chosen=chosen)
    add_problems(page, rows, names)
    return page


def how_measured(model: StellarModel) -> str:
    """Name the method and the scale of the labels, in a sentence."""
    scale = model.card.get("scale", "its training labels")
    return f"Measured with the {model.card['method']} method, on the scale of {scale}."


def add_problems(page: Page, rows: pd.DataFrame, names: StarNames) -> None:
    """Add a card that says why each unreadable file could not be read, if there is any."""
    problems = rows["problem"][rows["problem"] != ""]
    if problems.empty:
        return
    page.heading("Files that could not be read")
    first = problems.iloc[:_PROBLEMS_SHOWN]
    page.table(pd.DataFrame({"File": names.files.loc[first.index] + names.extension, "Problem": first}))
    if len(problems) > len(first):
        page.text(
            f"These are the first {len(first)} of {len(problems):,}. For the others, filter the table of stars "
            "by the flag unreadable, and choose a row."
        )


def _tally(rows: pd.DataFrame) -> str:
    """Count the spectra with no flag, with a flag, and with no estimate, in a sentence."""
    good, unmeasured = int(rows["good"].sum()), int(rows["chi2"].isna().sum())
    counts = {"with no flag": good, "flagged": len(rows) - good - unmeasured, "not measured": unmeasured}
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return f"{len(rows):,} {'spectrum' if len(rows) == 1 else 'spectra'}: {kinds}."
