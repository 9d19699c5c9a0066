"""Attach units, column descriptions and the model's identity to a result table."""

from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd

Descriptions: TypeAlias = Mapping[str, tuple[str, str]]
"""A mapping from each column's name to its unit, in astropy's notation or "" for none, and its description."""


def describe(frame: pd.DataFrame, columns: Descriptions, **identity: str) -> pd.DataFrame:
    """Store the units and descriptions of a table's columns in `frame.attrs`, and return the table.

    `identity` says what made the table, as in `model="..."`. `write_table` saves all of this in ECSV, FITS and VOTable.
    """
    described = {name: text for name, text in columns.items() if name in frame}
    frame.attrs |= {
        "units": {name: unit for name, (unit, _) in described.items() if unit},
        "descriptions": {name: meaning for name, (_, meaning) in described.items()},
        "identity": identity,
        "timezone": "UTC",
    }
    return frame
