"""What a table says about itself: units, descriptions and the model that made it."""

from collections.abc import Mapping
from typing import TypeAlias

import pandas as pd

Descriptions: TypeAlias = Mapping[str, tuple[str, str]]
"""For each column, its unit as astropy spells it (or "") and what it means."""


def describe(frame: pd.DataFrame, columns: Descriptions, **identity: str) -> pd.DataFrame:
    """Note `columns` and an `identity`, such as `model=`, in `frame.attrs`, from where `write_table` takes them."""
    described = {name: text for name, text in columns.items() if name in frame}
    frame.attrs |= {
        "units": {name: unit for name, (unit, _) in described.items() if unit},
        "descriptions": {name: meaning for name, (_, meaning) in described.items()},
        "identity": identity,
        "timezone": "UTC",
    }
    return frame
