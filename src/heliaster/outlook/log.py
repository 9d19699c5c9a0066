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

FORMAT_VERSION = 2
MAX_ENTRY_BYTES = 2**24

_KEY = ("issue_time", "series", "harpnum", "noaa_ars", "flare_class")
_COLUMNS = {
    "forecasts": (*_KEY, "horizon_h", "probability", "alert", "flags"),
    "days": (*_KEY, "day", "probability", "swpc"),
    "issued": ("forecaster", "issue_time", "noaa_ars", "flare_class", "day", "probability"),
    "outcomes": ("issue_time", "noaa_ars", "flare_class", "happened"),
}
_TYPES: dict[str, tuple[Callable[[Any], object], str]] = {
    "issue_time": (lambda cell: datetime.fromisoformat(cell.removesuffix("Z")), "datetime64[us]"),
    **dict.fromkeys(("forecaster", "series", "noaa_ars", "flare_class", "flags"), (str, "str")),
    **dict.fromkeys(("harpnum", "horizon_h", "day", "alert"), (int, "Int64")),
    **dict.fromkeys(("probability", "swpc", "happened"), (float, "float64")),
}
_OPTIONAL = ("harpnum", "swpc")
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_TIME_IN_NAME = "%Y%m%dT%H%M%S%f"


class ForecastLog:
    """The entries of one `kind` of run: "live", "replay" or "simulated".

    It has four parts. "forecasts" holds every run's table, "days" our forecasts for whole UTC days, "issued" those
    of other forecasters, and "outcomes" what happened on those days. `damaged` holds the paths of the entries that
    could not be read so far.

    >>> ForecastLog("empty").read("days").shape
    (0, 10)
    """

    def __init__(self, folder: PathLike | None = None, kind: str = "live") -> None:
        self.folder = (
            Path(folder or os.environ.get("HELIASTER_LOG") or user_data_path("heliaster") / "log") / kind
        )
        self.kind = kind
        self.damaged: set[Path] = set()

    def __repr__(self) -> str:
        return f"<ForecastLog in {self.folder}>"

    def add(self, part: str, rows: pd.DataFrame, model: str = "") -> None:
        """Write `rows` as a new entry, with the identity of the `model` that made them."""
        made = now()
        entry = {"format_version": FORMAT_VERSION, "written_by": __version__, "made": made, "model": model}
        name = f"{made:%Y}/{made:{_TIME_IN_NAME}}_{uuid.uuid4().hex[:8]}.json"
        write_text(self.folder / part / name, json_text(entry | {"rows": rows[list(_COLUMNS[part])]}))

    def read(self, part: str = "forecasts") -> pd.DataFrame:
        """Return a part's rows, oldest first, with the number of their `entry` and its `model`, or "" if it has none.

        `flares.verify` takes "forecasts".
        """
        return self._table(part, self._paths(part))

    def forecast_nearest(self, time: pd.Timestamp, tolerance: pd.Timedelta) -> pd.DataFrame | None:
        """Return the rows of the run whose issue time is nearest to `time`, or None if none is within `tolerance`.

        Of several runs with one issue time, the last counts, because its page replaced the others.
        """
        paths = self._paths("forecasts")
        if self.kind == "live":
            # A live entry is written at its issue time, so the years before need not be opened.
            paths = [path for path in paths if path.name >= f"{time - tolerance:{_TIME_IN_NAME}}"]
        distances = {}
        for path in reversed(paths):
            for issue_time, _ in self._rows(path, ("issue_time",), most_rows=1):
                distances[path] = abs(issue_time - time)
        for path in sorted(distances, key=distances.__getitem__):
            if distances[path] < tolerance and len(table := self._table("forecasts", [path])):
                return table
        return None

    def _paths(self, part: str) -> list[Path]:
        return sorted((self.folder / part).glob("*/*.json"))

    def _table(self, part: str, paths: list[Path]) -> pd.DataFrame:
        columns = _COLUMNS[part]
        rows = [(*row, entry) for entry, path in enumerate(paths) for row in self._rows(path, columns)]
        table = pd.DataFrame(rows, columns=[*columns, "model", "entry"])
        return table.astype({name: _TYPES[name][1] for name in columns})

    def _rows(self, path: Path, columns: tuple[str, ...], most_rows: int | None = None) -> list[list[Any]]:
        """Return these `columns` and the model for each row of an entry, or no rows if the entry is damaged."""
        try:
            entry = json.loads(read_bytes(path, MAX_ENTRY_BYTES))
            if not entry["format_version"] > FORMAT_VERSION:
                model = str(entry.get("model", ""))
                # Format 1 logged only day 1.
                rows = ({"day": 1} | row for row in entry["rows"][:most_rows])
                return [[*(_cell(name, row[name]) for name in columns), model] for row in rows]
        except _DAMAGE:
            warn(f"{path}: this log entry is damaged, and is left out.")
            self.damaged.add(path)
            return []
        raise InputError(
            f"{path.name}: log format {entry['format_version']} is newer than this release reads "
            f"({FORMAT_VERSION}). Upgrade Heliaster."
        )


def json_text(value: object) -> str:
    """Spell DataFrames as lists of records, missing cells as null and times as ISO 8601 in UTC."""
    return json.dumps(value, default=_plain, allow_nan=False) + "\n"


def _plain(value: object) -> object:
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else str(value)


def _cell(name: str, value: object) -> object:
    if value is None and name in _OPTIONAL:
        return None
    cell = _TYPES[name][0](value)
    if (isinstance(cell, float) and not 0 <= cell <= 1) or (isinstance(cell, int) and abs(cell) > 2**31):
        raise ValueError(f"{name} is out of range")
    if isinstance(cell, datetime) and cell.tzinfo:
        raise ValueError("not UTC")
    return cell
