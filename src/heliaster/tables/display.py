"""Format a table's cells as text, for an HTML page or the terminal."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from heliaster.tables.times import iso


def display_cells(frame: pd.DataFrame, formats: Mapping[str, str] | None = None) -> list[list[str]]:
    """Return a table as rows of formatted text. `formats` maps a column to a format specification such as ".0%"."""
    specifications = [(formats or {}).get(column) for column in frame]
    return [list(map(_format_cell, row, specifications)) for row in frame.itertuples(index=False)]


def _format_cell(value: Any, specification: str | None) -> str:
    """Format one value. By default, a time is given to the minute, and a number to three significant digits."""
    if pd.isna(value):
        return ""
    if specification is not None:
        return format(value, specification)
    if isinstance(value, pd.Timestamp):
        return iso(value)
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1000 <= abs(float(value)) < 1e7 else f"{value:.3g}"
    return str(value)
