"""The forecast log: a folder of JSON files, to which each run adds new files.

No file is ever changed, so neither simultaneous runs nor a killed run can damage the log.
"""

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
# For each column, the function that converts a stored value, and the column's pandas type.
_TYPES: dict[str, tuple[Callable[[Any], object], str]] = {
    "issue_time": (lambda cell: datetime.fromisoformat(cell.removesuffix("Z")), "datetime64[us]"),
    **dict.fromkeys(("forecaster", "series", "noaa_ars", "flare_class", "flags"), (str, "str")),
    **dict.fromkeys(("harpnum", "horizon_h", "day", "alert"), (int, "Int64")),
    **dict.fromkeys(("probability", "swpc", "happened"), (float, "float64")),
}
_OPTIONAL = ("harpnum", "swpc")
_DAMAGE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)
_TIME_IN_NAME = "%Y%m%dT%H%M%S%f"


class ForecastLog:
    """The log of the flare forecasts that the outlook has issued, and of their outcomes.

    The log has four parts. "forecasts" holds every run's forecast table. "days" holds Heliaster's
    forecasts for whole UTC days, and "issued" holds other forecasters'. "outcomes" says whether a flare
    happened on those days. Each part is a folder of JSON files, which are called entries.

    Parameters
    ----------
    folder : path, optional
        The log's folder. The default is the environment variable HELIASTER_LOG, or else `heliaster/log` in
        the user's data folder.
    kind : {"live", "replay", "simulated"}
        The kind of run whose forecasts are read and written. Each kind has a subfolder.

    Attributes
    ----------
    damaged : set of Path
        The entries that were skipped so far, because they could not be read.

    Examples
    --------
    >>> ForecastLog("empty").read("days").shape
    (0, 10)
    """

    def __init__(self, folder: PathLike | None = None, kind: str = "live") -> None:
        folder = folder or os.environ.get("HELIASTER_LOG") or user_data_path("heliaster") / "log"
        self.folder = Path(folder) / kind
        self.kind = kind
        self.damaged: set[Path] = set()

    def __repr__(self) -> str:
        return f"<ForecastLog in {self.folder}>"

    def add(self, part: str, rows: pd.DataFrame, model: str = "") -> None:
        """Write `rows` as a new entry in one `part` of the log. `model` describes the model that made the rows."""
        made = now()
        entry = {"format_version": FORMAT_VERSION, "written_by": __version__, "made": made, "model": model}
        name = f"{made:%Y}/{made:{_TIME_IN_NAME}}_{uuid.uuid4().hex[:8]}.json"
        write_text(self.folder / part / name, json_text(entry | {"rows": rows[list(_COLUMNS[part])]}))

    def read(self, part: str = "forecasts") -> pd.DataFrame:
        """Read one part of the log as a table.

        Parameters
        ----------
        part : {"forecasts", "days", "issued", "outcomes"}
            The part to read. The table of "forecasts" can be given to `flares.verify`.

        Returns
        -------
        DataFrame
            The logged rows, oldest first. `entry` numbers the files that the rows came from. `model`
            describes the model that made a row, and is "" if the entry names no model.
        """
        return self._table(part, self._paths(part))

    def forecast_nearest(self, time: pd.Timestamp, tolerance: pd.Timedelta) -> pd.DataFrame | None:
        """Return the logged forecast that was issued nearest to `time`, or None if none is within `tolerance`.

        If several runs had the same issue time, the last run's forecast is returned, because its page
        replaced the others.
        """
        paths = self._paths("forecasts")
        if self.kind == "live":
            # A live entry is written at its issue time, so files with older names need not be opened.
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
        """Read the entry at `path`. Each row lists its values in `columns`, and then the entry's model.

        A damaged entry gives a warning and no rows.
        """
        try:
            entry = json.loads(read_bytes(path, MAX_ENTRY_BYTES))
            if not entry["format_version"] > FORMAT_VERSION:
                model = str(entry.get("model", ""))
                # Format 1 logged only day 1.
                rows = ({"day": 1} | row for row in entry["rows"][:most_rows])
                return [[*(_cell(name, row[name]) for name in columns), model] for row in rows]
        except _DAMAGE_ERRORS:
            warn(f"{path}: this file of the forecast log is damaged, and is left out.")
            self.damaged.add(path)
            return []
        raise InputError(
            f"{path.name}: log format {entry['format_version']} is newer than this release reads "
            f"({FORMAT_VERSION}). Upgrade Heliaster."
        )


def json_text(value: object) -> str:
    """Return `value` as JSON, with DataFrames as lists of rows, missing cells as null and times as ISO 8601."""
    return json.dumps(value, default=_jsonable, allow_nan=False) + "\n"


def _jsonable(value: object) -> object:
    """Convert a value that the `json` module cannot write into lists, dictionaries or text."""
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return f"{value:%Y-%m-%dT%H:%M:%SZ}" if isinstance(value, datetime) else str(value)


def _cell(name: str, value: object) -> object:
    """Convert a stored value to the type of the column `name`. An impossible value raises ValueError."""
    if value is None and name in _OPTIONAL:
        return None
    convert, _ = _TYPES[name]
    cell = convert(value)
    if isinstance(cell, float) and not 0 <= cell <= 1:
        raise ValueError(f"The value of {name} is not between 0 and 1.")
    if isinstance(cell, int) and abs(cell) > 2**31:
        raise ValueError(f"The value of {name} is too large.")
    if isinstance(cell, datetime) and cell.tzinfo:
        raise ValueError(f"The value of {name} has a time zone other than Z.")
    return cell
