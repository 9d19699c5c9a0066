"""Matplotlib figures of measured stars: the Kiel diagram, a spectrum with its model, and errors of labels."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from heliaster.core.plotting import BLUE, GREY, ORANGE, RED, SKY, Panels, literal, new_figure
from heliaster.spectra.display import MARKED_LINES, WAVELENGTH_TITLE, comparison, title, with_error
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.model import StellarModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 20_000


def plot_kiel(catalogue: pd.DataFrame, ax: Panels = None) -> "Figure":
    """Plot a Kiel diagram: log g against Teff, coloured by [Fe/H]. Flagged stars are grey crosses.

    Parameters
    ----------
    catalogue : DataFrame
        The table of `measure` or `per_star`. Of a table with over 20,000 rows, evenly spaced rows are drawn.
    ax : matplotlib Axes, optional
        The axes to draw on. By default, a new figure is made.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that holds the diagram.

    Examples
    --------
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
        figure.colorbar(points, ax=axes, label=title("feh"), extend="both")
    axes.set(xlabel=title("teff"), ylabel=title("logg"))
    axes.invert_xaxis()
    axes.invert_yaxis()
    return figure


def plot_spectrum(spectrum: Spectrum, model: StellarModel | None = None, ax: Panels = None) -> "Figure":
    """Plot a normalised spectrum in its rest frame, the model spectrum at its measured labels, and the residuals.

    `StellarModel.model_spectrum` returns the numbers that are plotted.

    Parameters
    ----------
    spectrum : Spectrum
        The spectrum to measure and plot.
    model : StellarModel, optional
        The model to measure with. By default, the model that ships with Heliaster.
    ax : sequence of four matplotlib Axes, optional
        The axes for the flux and the residuals of the blue half, and then of the red half. By default, a new
        figure is made.

    Returns
    -------
    matplotlib.figure.Figure
        The figure that holds the four panels.

    Examples
    --------
    >>> from heliaster import spectra
    >>> figure = plot_spectrum(spectra.read_spectra("demo/spectra/miles.parquet", fwhm=2.5)[0])
    """
    model = model or StellarModel.load()
    pixels, row = model.model_spectrum(spectrum), model.predict([spectrum]).iloc[0]
    pixels = pixels.loc[pixels["flux"].first_valid_index() : pixels["flux"].last_valid_index()]
    figure, panels = new_figure(4, size=(10, 6.2), ax=ax, height_ratios=[2.4, 1, 2.4, 1])
    middle = len(pixels) // 2
    for half, above, below in zip((pixels[:middle], pixels[middle:]), panels[::2], panels[1::2], strict=True):
        wavelength = half["wavelength"]
        residual_limit = max(0.05, 1.5 * half["residual"].abs().quantile(0.995))
        above.plot(wavelength, half["flux"], color="black", linewidth=0.6, label="observed")
        above.plot(wavelength, half["model"], color=RED, linewidth=0.9, label="model", zorder=1.5)
        _mark_lines(above, wavelength.min(), wavelength.max())
        above.set(ylabel="Normalised flux", xmargin=0)
        above.tick_params(labelbottom=False)
        below.sharex(above)
        below.fill_between(wavelength, -half["flux_err"], half["flux_err"], color=SKY, alpha=0.4, linewidth=0)
        below.plot(wavelength, half["residual"], color="black", linewidth=0.5)
        below.set(ylabel="Residual", ylim=(-residual_limit, residual_limit), xmargin=0)
    values = ",  ".join([*(with_error(row, name) for name in model.labels), f"chi2 {row['chi2']:.1f}"])
    heading = PurePath(spectrum.file).name + (f"  ({row['flags']})" if row["flags"] else "")
    panels[0].set_title(literal(f"{heading}\n{values}"), loc="left", fontsize="medium")
    panels[0].legend(loc="upper right", ncols=2)
    panels[-1].set_xlabel(WAVELENGTH_TITLE)
    return figure


def plot_comparison(rows: pd.DataFrame, labels: Sequence[str], ax: Panels = None) -> "Figure":
    """Plot each label against its known value `<label>_true`, with a histogram of the errors and the residuals."""
    figure, panels = new_figure(len(labels), 3, size=(10, 2.9 * len(labels)), squeeze=False, ax=ax)
    dots = {"s": _point_size(rows), "color": BLUE, "alpha": 0.6, "linewidths": 0}
    for label, (versus, histogram, residuals) in zip(labels, panels, strict=True):
        quantity = literal(title(label))
        values = comparison(rows, label)
        drawn = slice(None, None, len(values.known) // _MOST_POINTS + 1)
        versus.scatter(values.known.iloc[drawn], values.measured.iloc[drawn], **dots)
        versus.axline((values.known.median(),) * 2, slope=1, color=ORANGE, linewidth=1)
        versus.set(xlabel=f"Known {quantity}", ylabel="Measured")
        histogram.stairs(values.counts, values.edges, fill=True, color=BLUE)
        histogram.set(xlabel=f"Error in {quantity}", ylabel="Spectra")
        residuals.scatter(values.measured.iloc[drawn], values.error.iloc[drawn], **dots)
        residuals.axhline(0, color=ORANGE, linewidth=1)
        residuals.set(xlabel=f"Measured {quantity}", ylabel="Measured minus known")
    return figure


def _mark_lines(axes: "Axes", first: float, last: float) -> None:
    """Mark and name the well-known lines between two wavelengths."""
    for name, wavelengths in MARKED_LINES.items():
        inside = [wavelength for wavelength in wavelengths if first < wavelength < last]
        for wavelength in inside:
            axes.axvline(wavelength, color=GREY, linewidth=0.5, linestyle=":", zorder=1)
        if inside:
            axes.text(inside[-1], 0.03, f" {name}", transform=axes.get_xaxis_transform(), fontsize="x-small")


def _point_size(rows: pd.DataFrame) -> float:
    return float(np.clip(400 / (len(rows) + 1) ** 0.5, 3, 50))
