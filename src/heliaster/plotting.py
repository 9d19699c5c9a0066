"""The look that every subject's plots share."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, GREY = "#cc79a7", "#56b4e9", "#6b7280"
COLOURS = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, "#000000")


def new_figure(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (8, 4),
    margins: dict[str, float] | None = None,
    **options: Any,
) -> tuple["Figure", Any]:
    """Return a figure of `size` inches and its axes, as `pyplot.subplots` does, with no global state.

    Fixed `margins`, as for `subplots_adjust`, save the trial drawing that finds them otherwise.
    """
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout=None if margins else "constrained")
    axes = figure.subplots(rows, columns, gridspec_kw=dict(margins or {}), **options)
    for panel in figure.axes:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.2)
        panel.set_axisbelow(True)
    return figure, axes


def literal(text: str) -> str:
    """Keep Matplotlib from reading a user's dollar signs as mathematics."""
    return text.replace("$", r"\$")
