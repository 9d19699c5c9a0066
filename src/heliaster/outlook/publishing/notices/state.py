"""The notices so far and what the next ones depend on, as they are stored between runs."""

import json
import uuid
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

import pandas as pd

from heliaster.errors import warn
from heliaster.flares.inputs import INPUTS
from heliaster.tables import iso

KEPT_NOTICES = 100

_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

Entry = TypeVar("Entry")


class News(NamedTuple):
    """A change that is worth a notice.

    Attributes
    ----------
    topic : "alert", "cleared", "missing" or "restored".
    subject : is the same for an alert or an outage and for its end.
    place : what the notice links to: a region's name, "sources", or "" for the top of the page.
    """

    topic: str
    subject: str
    title: str
    text: str
    place: str


@dataclass
class Notice:
    """One message. `topic` and `subject` are as for `News`.

    Attributes
    ----------
    link : the address of the page that it was issued with, relative to the site. Empty if there is none.
    sent : the keys of the receivers that have taken it.
    stalls : how often a receiver has kept a run waiting on it until the deadline.
    """

    time: str
    topic: str
    title: str
    text: str
    id: str
    subject: str = ""
    link: str = ""
    sent: list[str] = field(default_factory=list)
    stalls: int = 0

    def __post_init__(self) -> None:
        _check_texts(self.topic, self.title, self.text, self.id, self.subject, self.link, *self.sent)
        self.time = iso(stored_time(self.time))
        self.sent = list(self.sent)
        self.stalls = int(self.stalls)


@dataclass
class Alert:
    """An alert that has been told and not yet cleared.

    Attributes
    ----------
    region : its present name, such as "AR 13664" or "Full disk".
    first_name : the name under which it was told. A HARP can get a NOAA number later.
    last_reached : the last issue time at which the chance reached the alert level.
    inputs : those of "sharp", "summaries" and "flares" that the alert has rested on.
    sets_at : when the region crosses the west limb, or "" if that is not known.
    harp : the name of the HARP that the region last lay in, such as "HARP 9997", or "".
    """

    flare_class: str
    region: str
    first_name: str
    last_reached: str
    inputs: list[str] = field(default_factory=list)
    sets_at: str = ""
    harp: str = ""

    def __post_init__(self) -> None:
        _check_texts(self.flare_class, self.region, self.first_name, self.sets_at, *self.inputs)
        stored_time(self.last_reached)
        if self.sets_at:
            stored_time(self.sets_at)


@dataclass
class Notices:
    """The latest notices of one kind of run, oldest first, and what the next ones depend on.

    Attributes
    ----------
    id : of the feed.
    alerts : the standing alerts.
    missing : for each kind of data that is missing, since when.
    reported : those kinds that a notice has told of.
    has_forecast : whether any run has had a flare forecast.
    """

    id: str = field(default_factory=lambda: uuid.uuid4().urn)
    notices: list[Notice] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)
    reported: list[str] = field(default_factory=list)
    has_forecast: bool = False

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file, if there is one. A damaged entry costs only itself."""
        try:
            return cls._from_json(json.loads(path.read_bytes()), path)
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (OSError, *_DAMAGE):
            warn(f"{path}: cannot be read, so the notices start afresh and standing alerts are told again.")
            return cls()

    @classmethod
    def _from_json(cls, stored: dict[str, Any], path: Path) -> Self:
        if isinstance(stored["alerts"], dict):
            alerts = _whole_entries(stored["alerts"].items(), _alert_from_title, path)
        else:
            alerts = _whole_entries(stored["alerts"], lambda fields: Alert(**fields), path)
        notices = _whole_entries(stored["notices"], lambda fields: Notice(**fields), path)
        missing = _whole_entries(stored["missing"].items(), _outage, path)
        reported = list(map(str, stored["reported"]))
        return cls(str(stored["id"]), notices, alerts, dict(missing), reported, bool(stored["has_forecast"]))

    def json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"

    def add(self, news: News, at: pd.Timestamp, link: str) -> None:
        """Add a notice, and forget the oldest beyond `KEPT_NOTICES`."""
        # The id is not random, so a notice that is made again because the state could not be saved keeps it.
        day = f"{at:%Y-%m-%d}"
        repeats = sum(each.title == news.title and each.time.startswith(day) for each in self.notices)
        identity = f"{self.id} {day} {news.title} {repeats}"
        notice_id = uuid.uuid5(uuid.NAMESPACE_URL, ascii(identity)).urn
        self.notices.append(Notice(iso(at), news.topic, news.title, news.text, notice_id, news.subject, link))
        del self.notices[:-KEPT_NOTICES]


def stored_time(text: str) -> pd.Timestamp:
    """Read a time such as "2024-05-09T10:00Z". Raises ValueError or TypeError for anything else."""
    return pd.Timestamp(datetime.fromisoformat(text).replace(tzinfo=None))


def spelled_time(time: pd.Timestamp) -> str:
    """Spell a time for a sentence.

    >>> spelled_time(pd.Timestamp("2024-05-09T10:00"))
    '10:00 UTC on 9 May 2024'
    """
    return f"{time:%H:%M} UTC on {time.day} {time:%B %Y}"


def _whole_entries(entries: Iterable[Any], read: Callable[[Any], Entry], path: Path) -> list[Entry]:
    whole = []
    for entry in entries:
        try:
            whole.append(read(entry))
        except _DAMAGE:
            warn(f"{path}: a damaged entry is left out.")
    return whole


def _alert_from_title(entry: tuple[str, str]) -> Alert:
    """Read an alert as earlier releases stored it: a title such as "M flares from AR 13664", and a time."""
    title, last_reached = entry
    flare_class, region = title.replace("the Sun", "Full disk").split(" flares from ")
    return Alert(flare_class, region, region, last_reached, list(INPUTS))


def _outage(entry: tuple[str, str]) -> tuple[str, str]:
    name, since = entry
    return name, iso(stored_time(since))


def _check_texts(*values: object) -> None:
    if not all(isinstance(value, str) for value in values):
        raise TypeError("A stored text is not text.")
