"""Pages for a catalogue of measured stars and for an evaluation."""

from collections.abc import Sequence

import pandas as pd

from heliaster.errors import warn
from heliaster.reports.page import Page
from heliaster.spectra import Evaluation, Spectrum, StellarModel, plot_kiel, plot_spectrum
from heliaster.spectra.diagnostics.flags import MEANINGS
from heliaster.spectra.plots import FORMATS, brief

_FLAGGED_SHOWN, _WORST_SHOWN = 6, 3
_ROWS_SHOWN = 50


def worth_showing(rows: pd.DataFrame, chosen: Sequence[str] = ()) -> list[str]:
    """Return the `file` of each chosen star, of flagged ones with as many causes as fit, and of the worst fits.

    A star is chosen by its obsid, or by any part of its file's name.
    """
    rows, files = rows[rows["chi2"].notna()].sort_values("chi2", ascending=False), []
    for name in chosen:
        matches = rows["obsid"].astype("str") == name
        if not matches.any():
            matches = rows["file"].str.contains(name, regex=False)
        if not matches.any():
            warn(f"No measured spectrum has the obsid or the name {name}, so the report cannot show it.")
        files += list(rows["file"][matches][:_FLAGGED_SHOWN])
    flagged = rows[~rows["good"]]
    varied = flagged.groupby(flagged["flags"].str.split().str[0]).cumcount().sort_values(kind="stable").index
    worst = rows["file"][rows["good"]][:_WORST_SHOWN]
    return list(dict.fromkeys([*files, *flagged["file"][varied][:_FLAGGED_SHOWN], *worst]))


def catalogue_page(rows: pd.DataFrame, model: StellarModel, examples: Sequence[Spectrum]) -> Page:
    """Show measured rows, and the spectra in `examples`."""
    page = Page("Stellar parameters", _subtitle(rows, model))
    _add_stars(page, rows, model, examples)
    page.heading("Catalogue" if len(rows) <= _ROWS_SHOWN else f"The first {_ROWS_SHOWN} rows")
    page.table(brief(rows.head(_ROWS_SHOWN), model.labels), FORMATS)
    return page


def evaluation_page(evaluation: Evaluation, model: StellarModel, examples: Sequence[Spectrum]) -> Page:
    """Show accuracy overall and by group, repeatability, and the stars themselves."""
    page = Page("Accuracy of stellar parameters", _subtitle(evaluation.rows, model))
    if len(overall := evaluation.overall()):
        page.heading("Against the known labels")
        page.text("Bias is the mean of measured less known. Honest errors put about 68% within one sigma.")
        page.table(overall, FORMATS)
        page.figure(evaluation.plot(), "Each label against its known value.")
        for by, table in evaluation.by_group().query("by != 'all'").groupby("by", sort=False):
            page.heading(f"By {by}", level=3)
            page.table(table.drop(columns="by"), FORMATS)
    if len(repeats := evaluation.repeats()):
        page.heading("Between visits of one star")
        page.text("Errors also cover what repeats on every visit, so the scatter may be somewhat smaller.")
        page.table(repeats, FORMATS)
    _add_stars(page, evaluation.rows, model, examples)
    return page


def _subtitle(rows: pd.DataFrame, model: StellarModel) -> str:
    scale = model.card.get("scale", "its training labels")
    return f"{len(rows):,} spectra, measured with the {model.card['method']} method on the scale of {scale}."


def _add_stars(page: Page, rows: pd.DataFrame, model: StellarModel, examples: Sequence[Spectrum]) -> None:
    if {"teff", "logg"} <= set(model.labels):
        page.heading("Kiel diagram")
        page.figure(plot_kiel(rows), "Measured gravity against temperature: giants above, dwarfs below.")
    counts = rows["flags"].str.split().explode().value_counts()
    if len(counts):
        page.heading("Flags")
        meanings = counts.index.map(MEANINGS)
        page.table(pd.DataFrame({"flag": counts.index, "spectra": counts.to_numpy(), "meaning": meanings}))
    if shown := [spectrum for spectrum in examples if model.covers(spectrum)]:
        page.heading("Spectra and their models")
        page.text(
            "Any stars that you chose, then flagged ones, then the unflagged with the highest chi2. The model is "
            "the spectrum of a usual star with the measured labels. The blue band is one sigma of the noise."
        )
        for spectrum, flags in zip(shown, model.predict(shown)["flags"], strict=True):
            meanings = " ".join(f"{word}: {MEANINGS[word]}." for word in flags.split())
            page.figure(plot_spectrum(spectrum, model), meanings or "No flag.")
