"""JSON with tables and times in it."""

import json
from datetime import datetime

import pandas as pd


def json_text(value: object) -> str:
    """Spell DataFrames as lists of records, missing cells as null and times as ISO 8601 in UTC."""
    return json.dumps(value, default=_plain, allow_nan=False) + "\n"


def _plain(value: object) -> object:
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else str(value)
