"""The colours and the figure layout that all of Heliaster's Matplotlib plots share."""

import io
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from heliaster.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panels: TypeAlias = "Axes | Sequence[Axes] | np.ndarray | None"
"""The type of a plot's argument `ax`: one Matplotlib axes, one axes for each panel, or None for a new figure."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, GREY = "#cc79a7", "#56b4e9", "#6b7280"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, "#000000")


def new_figure(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (8, 4),
    margins: dict[str, float] | None = None,
    ax: Panels = None,
    **options: Any,
) -> tuple["Figure", Any]:
    """Return a figure and its axes, as `pyplot.subplots` does, but without touching pyplot's global state.

    Parameters
    ----------
    rows, columns
        The shape of the grid of panels.
    size
        The width and height of the figure, in inches.
    margins
        Fixed margins, as for `subplots_adjust`. They spare Matplotlib the trial drawing that it needs to find margins.
    ax
        The user's own axes to draw in: one for each panel, or a single subplot, which is then divided into the panels.
    **options
        Passed on to `Figure.subplots`.
    """
    if ax is not None:
        panels = _panels_in(ax, rows, columns, options)
        shaped = panels.squeeze()[()] if options.get("squeeze", True) else panels
        return panels[0, 0].figure.figure, shaped
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout=None if margins else "constrained")
    # Jupyter shows a bare figure only once pyplot has started its backend.
    vars(figure)["_repr_png_"] = partial(_png, figure)
    axes = figure.subplots(rows, columns, gridspec_kw=dict(margins or {}), **options)
    for panel in figure.axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.2)
        panel.set_axisbelow(True)
    return figure, axes


def _panels_in(ax: Panels, rows: int, columns: int, options: dict[str, Any]) -> np.ndarray:
    """Return the user's axes as an array of shape (rows, columns). A single subplot is divided into that grid."""
    panels = list(np.ravel(np.array(ax, dtype=object)))
    first = panels[0]
    count = rows * columns
    if len(panels) == 1 and count > 1 and first.get_subplotspec():
        ratios = {name: value for name, value in options.items() if name.endswith("_ratios")}
        grid = first.get_subplotspec().subgridspec(rows, columns, **ratios)
        shared_axes = {name: first for name in ("sharex", "sharey") if options.get(name) is True}
        first.set_subplotspec(grid[0])
        panels += [first.figure.add_subplot(grid[index], **shared_axes) for index in range(1, count)]
    if len(panels) != count:
        raise InputError(
            f"This plot has {count} panels. Give `ax=` one Matplotlib axes for each panel, or a single subplot that "
            "the panels can share."
        )
    return np.array(panels, dtype=object).reshape(rows, columns)


def _png(figure: "Figure") -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def literal(text: str) -> str:
    """Escape the dollar signs in a user's text, which Matplotlib would otherwise typeset as mathematics."""
    return text.replace("$", r"\$")
