"""The report of `spectra measure`."""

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
    """Build the report of measured stellar parameters, in which the reader can browse the stars and their spectra.

    Parameters
    ----------
    rows : DataFrame
        The measurements, with a row for each spectrum.
    model : StellarModel
        The model that made the measurements.
    read : Reader
        A function that reads the spectra again, so that they can be embedded in the page.
    chosen : sequence of str, optional
        The names of the stars to show first.
    catalogue : Catalogue, optional
        A table that gives further names for the stars.
    """
    names = StarNames.of(rows, catalogue)
    page = Page("Stellar parameters", f"{_tally(rows)} {how_measured(model)}")
    add_browser(page, rows, model, names, read, chosen=chosen)
    add_problems(page, rows, names)
    return page


def how_measured(model: StellarModel) -> str:
    """Return a sentence that names the model's method, and the catalogue whose scale its parameters are on."""
    scale = model.card.get("scale", "its training labels")
    return f"Measured with the {model.card['method']} method, on the scale of {scale}."


def add_problems(page: Page, rows: pd.DataFrame, names: StarNames) -> None:
    """Add a card that lists the unreadable files with the reason for each, if there are such files."""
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
    """Return a sentence that counts the unflagged, flagged and unmeasured spectra."""
    good, unmeasured = int(rows["good"].sum()), int(rows["chi2"].isna().sum())
    counts = {"with no flag": good, "flagged": len(rows) - good - unmeasured, "not measured": unmeasured}
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return f"{len(rows):,} {'spectrum' if len(rows) == 1 else 'spectra'}: {kinds}."
