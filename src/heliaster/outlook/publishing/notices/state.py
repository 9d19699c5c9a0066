"""The notices, standing alerts and outages that are saved from one run to the next."""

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

_DAMAGE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

Entry = TypeVar("Entry")


class News(NamedTuple):
    """The content of a new notice, before the notice gets its time, id and link.

    Attributes
    ----------
    topic : str
        "alert", "cleared", "missing" or "restored".
    subject : str
        A key that is the same in the notices of the beginning and the end of one alert or outage.
    title, text : str
        The notice's title and body.
    place : str
        The part of the page to link to: a region's name, "sources", or "" for the top of the page.
    """

    topic: str
    subject: str
    title: str
    text: str
    place: str


@dataclass
class Notice:
    """One saved notice. Its `topic`, `subject`, `title` and `text` are as in `News`.

    Attributes
    ----------
    link : str
        The address of the page that the notice was issued with, relative to the site, or "".
    sent : list of str
        The keys of the receivers that have accepted the notice.
    stalls : int
        The number of times that a run's deadline passed while a receiver had not replied to this notice.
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
    """A flare alert that has been announced and has not been cleared yet.

    Attributes
    ----------
    region : str
        The region's present name, such as "AR 13664" or "Full disk".
    first_name : str
        The region's name when the alert began. The name changes if a HARP gets a NOAA number.
    last_reached : str
        The last issue time at which the flare probability reached the alert level.
    inputs : list of str
        The data that the alert's forecasts used: any of "sharp", "summaries" and "flares".
    sets_at : str
        When the region crosses the west limb, or "" if that time is not known.
    harp : str
        The HARP that last contained the region, such as "HARP 9997", or "".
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
    """The recent notices of one kind of run, with the alerts and outages that are still open.

    Attributes
    ----------
    id : str
        The Atom feed's id.
    notices : list of Notice
        The last 100 notices, oldest first.
    alerts : list of Alert
        The alerts that have not been cleared.
    missing : dict
        For each kind of data that is missing, the time at which its outage began.
    reported : list of str
        The kinds of missing data for which a notice has been issued.
    has_forecast : bool
        Whether any run so far has made a flare forecast.
    """

    id: str = field(default_factory=lambda: uuid.uuid4().urn)
    notices: list[Notice] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)
    reported: list[str] = field(default_factory=list)
    has_forecast: bool = False

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the saved notices from `path`, or start with none if the file is missing. Damaged entries are
        skipped.
        """
        try:
            return cls._from_json(json.loads(path.read_bytes()), path)
        except (FileNotFoundError, NotADirectoryError):
            return cls()
        except (OSError, *_DAMAGE_ERRORS):
            warn(
                f"{path}: this record of earlier notices cannot be read, so the notices start afresh. "
                "Alerts that still stand will be announced again."
            )
            return cls()

    @classmethod
    def _from_json(cls, stored: dict[str, Any], path: Path) -> Self:
        if isinstance(stored["alerts"], dict):
            alerts = _readable_entries(stored["alerts"].items(), _alert_from_title, path)
        else:
            alerts = _readable_entries(stored["alerts"], lambda fields: Alert(**fields), path)
        notices = _readable_entries(stored["notices"], lambda fields: Notice(**fields), path)
        missing = _readable_entries(stored["missing"].items(), _outage, path)
        reported = list(map(str, stored["reported"]))
        return cls(str(stored["id"]), notices, alerts, dict(missing), reported, bool(stored["has_forecast"]))

    def json(self) -> str:
        """Return the text of the file that `read` reads."""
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
    """Parse a saved time such as "2024-05-09T10:00Z". Any other value raises ValueError or TypeError."""
    return pd.Timestamp(datetime.fromisoformat(text).replace(tzinfo=None))


def spelled_time(time: pd.Timestamp) -> str:
    """Format a time for use in a sentence.

    >>> spelled_time(pd.Timestamp("2024-05-09T10:00"))
    '10:00 UTC on 9 May 2024'
    """
    return f"{time:%H:%M} UTC on {time.day} {time:%B %Y}"


def _readable_entries(entries: Iterable[Any], read: Callable[[Any], Entry], path: Path) -> list[Entry]:
    """Convert each saved entry with `read`, and skip damaged entries with a warning."""
    whole = []
    for entry in entries:
        try:
            whole.append(read(entry))
        except _DAMAGE_ERRORS:
            warn(
                f"{path}: a damaged entry in this record of earlier notices is left out. One notice may be "
                "repeated or lost."
            )
    return whole


def _alert_from_title(entry: tuple[str, str]) -> Alert:
    """Read an alert as earlier releases stored it: a title such as "M flares from AR 13664", and a time."""
    title, last_reached = entry
    flare_class, region = title.replace("the Sun", "Full disk").split(" flares from ")
    return Alert(flare_class, region, region, last_reached, list(INPUTS))


def _outage(entry: tuple[str, str]) -> tuple[str, str]:
    """Check a saved outage, which is a pair of the data's name and the time at which the outage began."""
    name, since = entry
    return name, iso(stored_time(since))


def _check_texts(*values: object) -> None:
    if not all(isinstance(value, str) for value in values):
        raise TypeError(
            "An entry in the file of earlier notices has a number or list in place of text, so it is skipped."
        )
