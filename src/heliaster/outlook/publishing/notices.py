"""What has changed since the last run and is worth a message. The state lies beside the page."""

import json
import uuid
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Self

import pandas as pd

from heliaster.core.files import write_text
from heliaster.errors import OutputError, warn
from heliaster.flares.forecasting.display import main_target, percent, region_names
from heliaster.outlook import sources
from heliaster.outlook.result import Outlook
from heliaster.tables import iso

KEPT = 100
# Both wait, so that a chance which hovers at its threshold, or one failed request, wakes nobody.
CLEARED_AFTER = MISSING_AFTER = pd.Timedelta(hours=3)

_RESERVED_BYTES = 1000 * KEPT
_UNWRITTEN = {"The page": "It cannot be written. Check its folder and the disk's free space."}
_LABELS = {"live": "", "replay": "Replay: ", "simulated": "Simulated: "}


@dataclass
class Notice:
    """One message.

    Attributes
    ----------
    topic : "alert", "cleared", "missing" or "restored".
    sent : the receivers that have it. See `notifying`.
    """

    time: str
    topic: str
    title: str
    text: str
    id: str = field(default_factory=lambda: uuid.uuid4().urn)
    sent: list[str] = field(default_factory=list)


@dataclass
class Notices:
    """The latest notices of one kind of run, oldest first, and what the next ones depend on.

    Attributes
    ----------
    id : of the feed.
    alerts : for each standing alert, such as "M flares from AR 13664", when it was last seen.
    missing : for each kind of data that is missing, since when.
    reported : those of them that a notice has told of.
    has_forecast : whether any run has had a flare forecast.
    """

    id: str = field(default_factory=lambda: uuid.uuid4().urn)
    notices: list[Notice] = field(default_factory=list)
    alerts: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    reported: list[str] = field(default_factory=list)
    has_forecast: bool = False

    @staticmethod
    def file_name(kind: str) -> str:
        return f".notices-{kind}.json"

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            state = json.loads(path.read_bytes())
            read = cls(**state | {"notices": [Notice(**notice) for notice in state["notices"]]})
            # A damaged time would otherwise stop every later run.
            for time in (*read.alerts.values(), *read.missing.values()):
                datetime.fromisoformat(time)
            return read
        except FileNotFoundError:
            return cls()
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            warn(f"{path}: damaged, so the notices start afresh and standing alerts are told again.")
            return cls()

    def json(self) -> str:
        """Spell the state, with blanks after it that keep room on the disk for `save`."""
        return json.dumps(asdict(self), indent=1).ljust(_RESERVED_BYTES) + "\n"

    def save(self, path: Path) -> None:
        try:
            write_text(path, self.json())
        except OutputError as error:
            # A full disk has no room for a draft, but the file's own blocks can be written again.
            try:
                with path.open("r+b") as file:
                    file.write(self.json().encode())
                    file.truncate()
            except OSError:
                raise error from None

    def update(self, outlook: Outlook, written: bool = True) -> Self:
        """Add a notice for each change that `outlook` brings, whose page may not have been `written`."""
        # Without a forecast nothing is cleared: an outage is no calm.
        if outlook.flares is not None:
            self.has_forecast = True
            self._update_alerts(outlook, outlook.flares)
        self._update_missing(outlook, outlook.problems | ({} if written else _UNWRITTEN))
        del self.notices[:-KEPT]
        return self

    def _update_alerts(self, outlook: Outlook, table: pd.DataFrame) -> None:
        hours = main_target(table).horizon_h
        # C flares are near certain for years on end.
        rows = table[(table["horizon_h"] == hours) & ~table["flare_class"].str.startswith("C")]
        names = rows["flare_class"] + " flares from " + region_names(rows).replace("Full disk", "the Sun")
        chances = {}
        for name, row in zip(names, rows.itertuples(), strict=True):
            chance = f"The chance is {percent(row.probability)} in the {hours} hours from {iso(outlook.at)}."
            chances[name] = chance
            if row.alert and name not in self.alerts:
                self._add(
                    outlook, "alert", f"Alert: {name}", chance + f" It is {row.drivers}." * bool(row.drivers)
                )
            if row.alert:
                self.alerts[name] = iso(outlook.at)
        incomplete = any(name in outlook.problems for name in sources.FLARE_INPUTS)
        for name, seen in list(self.alerts.items()):
            # A region that vanishes while data is missing keeps its alert until that has run out.
            wait = pd.Timedelta(hours=hours) if incomplete and name not in chances else CLEARED_AFTER
            if _since(seen, outlook) >= wait:
                del self.alerts[name]
                self._add(
                    outlook, "cleared", f"Cleared: {name}", chances.get(name, "It is no longer forecast.")
                )

    def _update_missing(self, outlook: Outlook, problems: dict[str, str]) -> None:
        self.missing = {name: self.missing.get(name, iso(outlook.at)) for name in problems}
        for name in [name for name in self.reported if name not in problems]:
            self.reported.remove(name)
            self._add(outlook, "restored", f"Restored: {name}", f"Current again at {iso(outlook.at)}.")
        for name, since in self.missing.items():
            if name not in self.reported and _since(since, outlook) >= MISSING_AFTER:
                self.reported.append(name)
                self._add(outlook, "missing", f"Missing: {name}", f"Since {since}. {problems[name]}")

    def _add(self, outlook: Outlook, topic: str, title: str, text: str) -> None:
        self.notices.append(Notice(iso(outlook.at), topic, _LABELS[outlook.kind] + title, text))


def _since(time: str, outlook: Outlook) -> pd.Timedelta:
    return abs(outlook.at - pd.Timestamp(time).tz_localize(None))
