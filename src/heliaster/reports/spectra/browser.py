"""The star browser of a report: a table, a Kiel diagram, and the spectrum of the star that the reader chooses."""

from collections.abc import Sequence

import pandas as pd

from heliaster.reports.kit.document import asset, macros
from heliaster.reports.page import Page
from heliaster.reports.spectra.held import Reader, by_interest, held_spectra
from heliaster.reports.spectra.kiel import kiel_chart
from heliaster.reports.spectra.names import StarNames
from heliaster.spectra import StellarModel
from heliaster.spectra.diagnostics.flags import MEANINGS
from heliaster.spectra.display import MARKED_LINES, WAVELENGTH_TITLE, label_format, symbol, title, unit

_PACKAGE = "heliaster.reports.spectra"
MOST_ROWS = 100_000
_MOST_NAME_CHARACTERS = 8_000_000
_ROWS_SHOWN = 8
_LINE_MARGIN_ANGSTROMS = 65
_CHI2 = "\N{GREEK SMALL LETTER CHI}\N{SUPERSCRIPT TWO}"


def add_browser(
    page: Page,
    rows: pd.DataFrame,
    model: StellarModel,
    names: StarNames,
    read: Reader | None,
    *,
    chosen: Sequence[str] = (),
    misfit: pd.Series | None = None,
) -> None:
    """Add the star browser to `page`, followed by a card that explains the flags.

    Parameters
    ----------
    page : Page
        The report to add to.
    rows : DataFrame
        The measurements, with a distinct index label for each spectrum.
    model : StellarModel
        The model that made the measurements.
    names : StarNames
        The names of the spectra.
    read : Reader or None
        A function that reads the spectra again. If it is None, no spectra are embedded in the page.
    chosen : sequence of str, optional
        The names of the stars to list first.
    misfit : Series, optional
        How badly each spectrum was fitted, by default `chi2`. The page embeds the chosen spectra, then the
        flagged spectra, and then those with the largest misfit.
    """
    chosen_rows = rows.index[:0].append([names.rows_called(name) for name in chosen]).unique()
    interesting = by_interest(rows, chosen_rows, rows["chi2"] if misfit is None else misfit)
    measured = interesting[rows.loc[interesting, "chi2"].notna()]
    spectra = {"pixels": {}} if read is None else held_spectra(rows["file"], measured, model, read)
    held = rows.index[rows.index.astype("str").isin(spectra["pixels"])]
    listed = _listed(interesting, names)
    # The rows with a spectrum come early, so that the table's first pages can all be opened.
    order = chosen_rows.append([held, listed.sort_values()]).unique()

    parts = macros("reports/spectra/templates/browser.html")
    kiel = kiel_chart(rows, model.labels)
    page.style(asset(_PACKAGE, "browser.css"))
    with page.within(lambda blocks: parts.finder(kiel, len(measured) > 0, blocks)):
        _add_table(page, rows.loc[order], model.labels, names)
    with page.within(parts.star):
        page.zoom_chart("spectrum")
        if limits := _limits(len(rows), len(order), len(measured), len(held)):
            page.text(limits)
        diagram = [(axis.title, axis.low, axis.high, axis.logarithmic) for axis in (kiel.x, kiel.y)]
        settings = {
            "first": str(order[0]),
            "nameKinds": list(names.others),
            "folder": names.folder,
            "extension": names.extension,
            "diagram": diagram,
            "quantities": [(title(name), symbol(name), unit(name)) for name in [*model.labels, "rv", "snr"]]
            + [(_CHI2, f"Reduced {_CHI2}", "")],
            "meanings": MEANINGS,
            "wavelengthTitle": WAVELENGTH_TITLE,
            "marks": _marks(),
        }
        page.data("browser-settings", settings)
        page.data("held-spectra", spectra)
    page.script(asset(_PACKAGE, "browser.js"))
    _add_flags(page, rows)


def _listed(interesting: pd.Index, names: StarNames) -> pd.Index:
    """Return the leading rows of `interesting` that fit within the table's limits on rows and on text."""
    first = interesting[:MOST_ROWS]
    lengths = pd.concat([column.str.len() for column in (names.shown, *names.others.values())], axis=1)
    characters = lengths.sum(axis=1).loc[first].cumsum()
    return first[characters <= _MOST_NAME_CHARACTERS]


def _add_table(page: Page, rows: pd.DataFrame, labels: Sequence[str], names: StarNames) -> None:
    """Add the searchable table of stars. Its hidden columns hold the further values that a star's card shows."""
    shown = {"Star": names.shown}
    hidden = {f"name: {kind}": others for kind, others in names.others.items()}
    hidden["Problem"] = rows["problem"]
    formats = {_CHI2: ".2f"}
    for name in [*labels, "rv", "snr"]:
        shown[title(name)] = rows[name]
        formats[title(name)] = label_format(name)
        for column, heading in ((f"{name}_err", "error"), (f"{name}_true", "known")):
            if column in rows:
                hidden[f"{title(name)} {heading}"] = rows[column]
                formats[f"{title(name)} {heading}"] = label_format(name)
    shown |= {_CHI2: rows["chi2"], "Flags": rows["flags"]}
    table = pd.DataFrame(shown | hidden, index=rows.index)
    page.searchable_table(
        table, formats, name="stars", hidden=hidden, filters=["Flags"], rows_shown=_ROWS_SHOWN
    )


def _marks() -> list[dict[str, object]]:
    """Return the spectral lines to label: each name, its wavelengths, and the range in Å that its button zooms to."""
    return [
        {
            "name": name,
            "at": lines,
            "span": (lines[0] - _LINE_MARGIN_ANGSTROMS, lines[-1] + _LINE_MARGIN_ANGSTROMS),
        }
        for name, lines in MARKED_LINES.items()
    ]


def _limits(rows: int, listed: int, measured: int, held: int) -> str:
    """Return sentences on the rows and spectra that the page leaves out and how to see them, or "" if it has all."""
    sentences = []
    if listed < rows:
        sentences.append(
            f"The table lists {listed:,} of the {rows:,} rows. The option --out writes them all."
        )
    if 0 < held < measured:
        sentences.append(
            f"This page holds {held:,} of the {measured:,} measured spectra: the chosen ones, then flagged ones, "
            "then those that fit worst. They come first in the table. To see another, run the command again "
            "with --show and the star's name."
        )
    return " ".join(sentences)


def _add_flags(page: Page, rows: pd.DataFrame) -> None:
    """Add a card that counts and explains each flag, if any spectrum is flagged."""
    counts = rows["flags"][~rows["good"]].str.split().explode().value_counts()
    if counts.empty:
        return
    page.heading("Flags")
    page.text(
        "A flagged star still gets its best estimate, but its errors may be too small. A spectrum can have "
        "several flags."
    )
    meanings = [MEANINGS[flag] for flag in counts.index]
    table = pd.DataFrame({"Flag": counts.index, "Spectra": counts.to_numpy(), "Meaning": meanings})
    page.table(table, {"Spectra": ","})
