"""Pictures of catalogues, of their errors and of single spectra."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import BLUE, GREY, ORANGE, RED, Panels, literal, new_figure
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.model import StellarModel
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.continuum import WAVELENGTH

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SYMBOLS = {"teff": "Teff (K)", "logg": "log g", "feh": "[Fe/H]"}
FORMATS = {
    **dict.fromkeys(("teff", "teff_err", "rv", "snr"), ".0f"),
    **dict.fromkeys(("logg", "logg_err", "feh", "feh_err"), ".2f"),
    **dict.fromkeys(("within_1sigma", "flagged"), ".0%"),
}
_MOST_POINTS = 20_000


def plot_kiel(catalogue: pd.DataFrame, ax: Panels = None) -> "Figure":
    """Plot log g against Teff, coloured by [Fe/H]. Flagged rows are grey crosses.

    >>> from heliaster import spectra
    >>> figure = plot_kiel(spectra.measure("demo/spectra/simulated"))
    """
    figure, axes = new_figure(size=(7, 4.6), ax=ax)
    rows = catalogue.iloc[:: len(catalogue) // _MOST_POINTS + 1]
    flagged, trusted = rows[rows["flags"].fillna("") != ""], rows[rows["flags"].fillna("") == ""]
    size = _point_size(rows)
    if len(flagged):
        axes.scatter(
            flagged["teff"], flagged["logg"], size, GREY, marker="x", linewidths=0.7, label="flagged"
        )
        axes.legend(loc="upper left")
    points = axes.scatter(trusted["teff"], trusted["logg"], size, trusted.get("feh"), linewidths=0)
    if "feh" in rows:
        points.set_clim(-1.5, 0.5)
        figure.colorbar(points, ax=axes, label=SYMBOLS["feh"], extend="both")
    axes.set(xlabel=SYMBOLS["teff"], ylabel=SYMBOLS["logg"])
    axes.invert_xaxis()
    axes.invert_yaxis()
    return figure


def plot_spectrum(spectrum: Spectrum, model: StellarModel | None = None, ax: Panels = None) -> "Figure":
    """Plot a spectrum at rest and normalised, under the fit from which the model reads its labels.

    >>> from heliaster import spectra
    >>> figure = plot_spectrum(spectra.read_spectra("demo/spectra/miles.parquet", fwhm=2.5)[0])
    """
    batch = Batch.of([spectrum], (model or StellarModel.load()).pca)
    observed = np.where(batch.flux.ivar[0] > 0, 1 + batch.flux.values[0], np.nan)
    fitted = 1 + batch.pca.inverse_transform(batch.coefficients)[0]
    figure, panels = new_figure(2, size=(9, 3.8), ax=ax)
    for axes, half in zip(panels, (WAVELENGTH < 5300, WAVELENGTH >= 5300), strict=True):
        axes.plot(WAVELENGTH[half], observed[half], color=GREY, linewidth=0.6, label="observed")
        axes.plot(WAVELENGTH[half], fitted[half], color=RED, linewidth=0.6, label="fit")
        axes.set(ylabel="Flux / continuum", xmargin=0)
    panels[0].set_title(literal(PurePath(spectrum.file).name), loc="left", fontsize="medium")
    panels[0].legend(loc="lower right", ncols=2)
    panels[1].set_xlabel("Rest wavelength in vacuum (\N{LATIN CAPITAL LETTER A WITH RING ABOVE})")
    return figure


def plot_comparison(rows: pd.DataFrame, labels: Sequence[str], ax: Panels = None) -> "Figure":
    """Plot each label against `<label>_true`: one to one, a histogram of errors, and residuals."""
    figure, panels = new_figure(len(labels), 3, size=(10, 2.9 * len(labels)), squeeze=False, ax=ax)
    rows = rows.iloc[:: len(rows) // _MOST_POINTS + 1]
    dots = {"s": _point_size(rows), "color": BLUE, "alpha": 0.6, "linewidths": 0}
    for name, (versus, histogram, residuals) in zip(labels, panels, strict=True):
        symbol = literal(SYMBOLS.get(name, name))
        known = rows[f"{name}_true"]
        error = rows[name] - known
        versus.scatter(known, rows[name], **dots)
        versus.axline((known.median(),) * 2, slope=1, color=ORANGE, linewidth=1)
        versus.set(xlabel=f"Known {symbol}", ylabel="Measured")
        histogram.hist(error.dropna(), bins=min(80, 5 + len(rows) // 5), color=BLUE)
        histogram.set(xlabel=f"Error in {symbol}", ylabel="Spectra")
        residuals.scatter(rows[name], error, **dots)
        residuals.axhline(0, color=ORANGE, linewidth=1)
        residuals.set(xlabel=f"Measured {symbol}", ylabel="Measured less known")
    return figure


def _point_size(rows: pd.DataFrame) -> float:
    return float(np.clip(400 / (len(rows) + 1) ** 0.5, 3, 50))


def brief(rows: pd.DataFrame, labels: Sequence[str]) -> pd.DataFrame:
    """Return the columns that fit across a screen, with file names but not their folders."""
    values = [name + suffix for name in labels for suffix in ("", "_err")]
    names = rows["file"].str.replace(r"^.*[/\\]", "", regex=True)
    return rows[["file", *values, "rv", "snr", "flags"]].assign(file=names)


def with_error(row: pd.Series, label: str) -> str:
    """Spell one label with its error."""
    style = FORMATS.get(label, ".3g")
    return (
        f"{SYMBOLS.get(label, label)} {row[label]:{style}} \N{PLUS-MINUS SIGN} {row[label + '_err']:{style}}"
    )
