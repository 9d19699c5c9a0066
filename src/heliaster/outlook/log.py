"""The forecast log: JSON files that are only ever added to, so runs at once and killed runs do no harm."""

import json
import os
import uuid
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from platformdirs import user_data_path

from heliaster import __version__
from heliaster.core.files import PathLike, read_bytes, write_text
from heliaster.errors import InputError, warn
from heliaster.services.cache import now

FORMAT_VERSION = 1
MAX_ENTRY_BYTES = 2**24

_KEY = ("issue_time", "series", "harpnum", "noaa_ars", "flare_class")
_COLUMNS = {
    "forecasts": (*_KEY, "horizon_h", "probability", "alert", "flags"),
    "days": (*_KEY, "probability", "swpc"),
    "outcomes": ("issue_time", "noaa_ars", "flare_class", "happened"),
}
_TYPES: dict[str, tuple[Callable[[Any], object], str]] = {
    "issue_time": (lambda cell: datetime.fromisoformat(cell.removesuffix("Z")), "datetime64[us]"),
    **dict.fromkeys(("series", "noaa_ars", "flare_class", "flags"), (str, "str")),
    **dict.fromkeys(("harpnum", "horizon_h", "alert"), (int, "Int64")),
    **dict.fromkeys(("probability", "swpc", "happened"), (float, "float64")),
}
_OPTIONAL = ("harpnum", "swpc")


class ForecastLog:
    """The entries of one `kind` of run: "live", "replay" or "simulated".

    It has three parts. "forecasts" holds every run's table, "days" the forecasts for whole UTC days beside
    SWPC's, and "outcomes" what followed those.

    >>> ForecastLog("empty").read("days").shape
    (0, 9)
    """

    def __init__(self, folder: PathLike | None = None, kind: str = "live") -> None:
        self.folder = (
            Path(folder or os.environ.get("HELIASTER_LOG") or user_data_path("heliaster") / "log") / kind
        )

    def __repr__(self) -> str:
        return f"<ForecastLog in {self.folder}>"

    def add(self, part: str, rows: pd.DataFrame, model: str = "") -> None:
        """Write `rows` as a new entry, with the identity of the `model` that made them."""
        made = now()
        entry = {"format_version": FORMAT_VERSION, "written_by": __version__, "made": made, "model": model}
        name = f"{made:%Y/%Y%m%dT%H%M%S%f}_{uuid.uuid4().hex[:8]}.json"
        write_text(self.folder / part / name, json_text(entry | {"rows": rows[list(_COLUMNS[part])]}))

    def read(self, part: str = "forecasts") -> pd.DataFrame:
        """Return a part's rows, oldest first, with the number of their `entry` and its `model`, or "" if it has none.

        `flares.verify` takes "forecasts".
        """
        columns = _COLUMNS[part]
        paths = sorted((self.folder / part).glob("*/*.json"))
        rows = [(*row, entry) for entry, path in enumerate(paths) for row in _rows(path, columns)]
        return pd.DataFrame(rows, columns=[*columns, "model", "entry"]).astype(
            {name: _TYPES[name][1] for name in columns}
        )


def json_text(value: object) -> str:
    """Spell DataFrames as lists of records, missing cells as null and times as ISO 8601 in UTC."""
    return json.dumps(value, default=_plain, allow_nan=False) + "\n"


def _plain(value: object) -> object:
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else str(value)


def _rows(path: Path, columns: tuple[str, ...]) -> list[list[object]]:
    try:
        entry = json.loads(read_bytes(path, MAX_ENTRY_BYTES))
        if not entry["format_version"] > FORMAT_VERSION:
            model = str(entry.get("model", ""))
            return [[*(_cell(name, row[name]) for name in columns), model] for row in entry["rows"]]
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        warn(f"{path}: this log entry is damaged, and is left out.")
        return []
    raise InputError(
        f"{path.name}: log format {entry['format_version']} is newer than this release reads "
        f"({FORMAT_VERSION}). Upgrade Heliaster."
    )


def _cell(name: str, value: object) -> object:
    if value is None and name in _OPTIONAL:
        return None
    cell = _TYPES[name][0](value)
    if (isinstance(cell, float) and not 0 <= cell <= 1) or (isinstance(cell, int) and abs(cell) > 2**31):
        raise ValueError(f"{name} is out of range")
    if isinstance(cell, datetime) and cell.tzinfo:
        raise ValueError("not UTC")
    return cell
