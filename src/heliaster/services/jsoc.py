"""JSOC, the archive of SDO/HMI: SHARP keywords and magnetograms."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import partial
from typing import NamedTuple, TypeAlias
from urllib.parse import urlencode

import pandas as pd

from heliaster.core.parallel import in_threads
from heliaster.errors import ServiceError
from heliaster.services import cache, checks
from heliaster.services.session import Session
from heliaster.services.settings import Archive

JSOC = Archive("JSOC", "http://jsoc.stanford.edu/")

HARP_SECONDS = 60
"""The time limit for one HARP. JSOC takes about 5 ms a record, and so up to 20 s for an old HARP."""

# JSOC serves about ten requests at once, and sends further ones an empty body.
_CONNECTIONS = 8
# The latest records are asked for again, because some arrive out of order.
_OVERLAP = timedelta(hours=3)
_T_REC = "%Y.%m.%d_%H:%M:%S_TAI"
_T_REC_PATTERN = re.compile(r"\d{4}\.\d\d\.\d\d_\d\d:\d\d:\d\d_TAI")
_HARPS = "hmi.sharp_720s_nrt"

_Columns: TypeAlias = dict[str, list[str]]


class Answer(NamedTuple):
    """A column of text for each keyword. With a `problem`, they are what the cache holds."""

    cells: pd.DataFrame
    problem: str = ""


def current_harps(session: Session) -> Answer:
    """Return T_REC, HARPNUM and NOAA_ARS of the near-real-time HARPs in the newest frame."""
    keywords = ("T_REC", "HARPNUM", "NOAA_ARS")
    frame = cache.cached(session, JSOC, _request("hmi.mharp_720s_nrt[][$]", keywords), _check, timedelta(0))
    return Answer(_table(_columns(frame.path.read_bytes()), keywords), frame.problem)


def harp_records(
    session: Session, harpnums: Iterable[int], keywords: Sequence[str], newest: str
) -> tuple[pd.DataFrame, list[str]]:
    """Return every near-real-time record of the HARPs, and for each HARP any problem with fetching it.

    Only what the cache lacks is asked for, and after a problem the cache's records stand in.
    JSOC has just shown that it works, so each HARP gets time. `newest` is the T_REC of that frame.
    """
    seconds = max(session.timeout, HARP_SECONDS)
    patient = replace(session, timeout=seconds, tries=4, retry_for=seconds, backoff=1, silences=4)
    if not session.offline:
        forget_harps(timedelta(days=3))
    answers = list(in_threads(partial(_harp, patient, keywords, newest), harpnums, _CONNECTIONS))
    cells = _table(_joined(*(columns for columns, _ in answers)), keywords)
    return cells, [problem for _, problem in answers]


def forget_harps(unused_for: timedelta = timedelta.min) -> None:
    cache.forget(cache.copy_folder(JSOC, _HARPS), unused_for)


def _harp(session: Session, keywords: Sequence[str], newest: str, harpnum: int) -> tuple[_Columns, str]:
    name = f"{cache.copy_folder(JSOC, _HARPS)}/{harpnum:d}_{cache.digest(','.join(keywords))}.json"
    file = cache.stored(name, _last_record)
    held, span = _columns(file.read_bytes()) if file else {}, ""
    if file:
        if (last := max(held["T_REC"])) >= newest:
            return held, ""
        # No HARP stays in view for 30 days.
        span = f"{datetime.strptime(last, _T_REC) - _OVERLAP:{_T_REC}}/30d"
    try:
        new = _ask(session, f"{_HARPS}[{harpnum:d}][{span}]", keywords)
    except ServiceError as error:
        return held, str(error)
    if new and "T_REC" not in new:
        return held, "JSOC sent records that have no time. Try again later."
    both = _joined(held, new)
    # The latest time says what to ask for next. Of a repeated record, the later one stands.
    rows = {time: row for row, time in enumerate(both.get("T_REC", [])) if _T_REC_PATTERN.fullmatch(time)}
    columns = {keyword: [cells[row] for row in rows.values()] for keyword, cells in both.items()}
    listed = [{"name": keyword, "values": cells} for keyword, cells in columns.items()]
    cache.store(name, json.dumps({"status": 0, "count": len(rows), "keywords": listed}).encode())
    return columns, ""


def _joined(*parts: _Columns) -> _Columns:
    """Put the records of one part after another's."""
    joined: _Columns = {keyword: [] for part in parts for keyword in part}
    for part in parts:
        missing = ["MISSING"] * len(part.get("T_REC", []))
        for keyword, cells in joined.items():
            cells += part.get(keyword, missing)
    return joined


def _last_record(content: bytes) -> datetime:
    _check(content)
    return datetime.strptime(max(_columns(content).get("T_REC", [])), _T_REC)


def records(
    session: Session, first: date, days: int, keywords: Sequence[str], segments: Sequence[str], *, nrt: bool
) -> pd.DataFrame:
    """Return all HARPs' records every 96 minutes, with the path of each of their remapped `segments`.

    Replies fail near 30,000 records, so ask for a month at most.
    """
    series = sharp_series(nrt=nrt, remapped=bool(segments))
    return query(session, f"{series}[][{first:%Y.%m.%d}_00:00:00_TAI/{days:d}d@96m]", keywords, segments)


def sharp_series(*, nrt: bool, remapped: bool) -> str:
    return f"hmi.sharp{'_cea' * remapped}_720s{'_nrt' * nrt}"


def segment(session: Session, path: str) -> bytes:
    """Return the FITS file at a path from `records`. It has no keywords in its header."""
    return session.get(JSOC, path.lstrip("/"), checks.fits).content


def query(
    session: Session, record_set: str, keywords: Sequence[str], segments: Sequence[str] = ()
) -> pd.DataFrame:
    """Return a column of text for each keyword and segment."""
    return _table(_ask(session, record_set, keywords, segments), [*keywords, *segments])


def _ask(
    session: Session, record_set: str, keywords: Sequence[str], segments: Sequence[str] = ()
) -> _Columns:
    return _columns(session.get(JSOC, _request(record_set, keywords, segments), _check).content)


def _request(record_set: str, keywords: Sequence[str], segments: Sequence[str] = ()) -> str:
    fields = {"op": "rs_list", "ds": record_set, "key": ",".join(keywords), "seg": ",".join(segments)}
    return f"cgi-bin/ajax/jsoc_info?{urlencode({name: text for name, text in fields.items() if text})}"


def _columns(content: bytes) -> _Columns:
    reply = json.loads(content)
    columns = [*reply.get("keywords", []), *reply.get("segments", [])]
    return {column["name"]: list(map(str, column["values"])) for column in columns}


def _table(columns: _Columns, asked: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(columns or {name: [] for name in asked}, dtype="str")


def _check(content: bytes) -> None:
    reply = checks.json_value(content)
    try:
        if status := reply["status"]:
            raise ValueError(f"an error reply (status {status!r:.20})")
        columns = [*reply.get("keywords", []), *reply.get("segments", [])]
        lengths = {column["name"]: len(column["values"]) for column in columns}
        if set(lengths.values() or [0]) != {reply["count"]}:
            raise ValueError("fewer values than records")
    except (KeyError, TypeError, AttributeError):
        raise ValueError("JSON that is not a list of records") from None
