"""The look that every subject's plots share."""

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
"""What a plot's `ax` takes."""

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
    """Return a figure of `size` inches and its axes, as `pyplot.subplots` does, with no global state.

    Fixed `margins`, as for `subplots_adjust`, save the trial drawing that finds them otherwise. With the user's
    `ax`, the figure is theirs: they give one axes for each panel, or one whose place the panels share.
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
    given = list(np.ravel(np.array(ax, dtype=object)))
    first, count = given[0], rows * columns
    if len(given) == 1 < count and first.get_subplotspec():
        ratios = {name: value for name, value in options.items() if name.endswith("_ratios")}
        grid = first.get_subplotspec().subgridspec(rows, columns, **ratios)
        shared = {name: first for name in ("sharex", "sharey") if options.get(name) is True}
        first.set_subplotspec(grid[0])
        given += [first.figure.add_subplot(grid[place], **shared) for place in range(1, count)]
    if len(given) != count:
        raise InputError(f"This plot has {count} panels. Give `ax=` as many axes, or one subplot.")
    return np.array(given, dtype=object).reshape(rows, columns)


def _png(figure: "Figure") -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def literal(text: str) -> str:
    """Keep Matplotlib from reading a user's dollar signs as mathematics."""
    return text.replace("$", r"\$")
