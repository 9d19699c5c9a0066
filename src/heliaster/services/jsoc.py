"""The client of JSOC, the archive of SDO/HMI, which serves SHARP keywords and magnetograms."""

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
"""The time limit for one HARP's records. JSOC takes about 5 ms a record, and so up to 20 s for a long-lived HARP."""

# JSOC serves about ten requests at once, and answers any further request with an empty body.
_CONNECTIONS = 8
# The latest records are asked for again, because some arrive out of order.
_OVERLAP = timedelta(hours=3)
_T_REC_FORMAT = "%Y.%m.%d_%H:%M:%S_TAI"
_T_REC_PATTERN = re.compile(r"\d{4}\.\d\d\.\d\d_\d\d:\d\d:\d\d_TAI")
_NRT_SERIES = "hmi.sharp_720s_nrt"

_Columns: TypeAlias = dict[str, list[str]]


class Answer(NamedTuple):
    """The records that JSOC sent.

    Attributes
    ----------
    cells
        A table with one row for each record, and one column of text for each keyword.
    problem
        Why JSOC could not be asked, in which case the records come from the cache. It is empty if JSOC answered.
    """

    cells: pd.DataFrame
    problem: str = ""


def current_harps(session: Session) -> Answer:
    """Return T_REC, HARPNUM and NOAA_ARS of the HARPs that are on the disk in JSOC's newest near-real-time data."""
    keywords = ("T_REC", "HARPNUM", "NOAA_ARS")
    request = _request("hmi.mharp_720s_nrt[][$]", keywords)
    download = cache.cached(session, JSOC, request, _check, keep=timedelta(0))
    columns = _columns(download.path.read_bytes())
    return Answer(_table(columns, keywords), download.problem)


def harp_records(
    session: Session, harpnums: Iterable[int], keywords: Sequence[str], newest: str
) -> tuple[pd.DataFrame, list[str]]:
    """Return all the near-real-time records of some HARPs.

    JSOC is asked only for the records that the cache lacks. Call `current_harps` first: once JSOC has answered that
    quick query, each HARP is worth a long time limit.

    Parameters
    ----------
    newest
        The latest T_REC that JSOC has, from `current_harps`. A HARP that is cached up to this time is not fetched.

    Returns
    -------
    records : pandas.DataFrame
        One row for each record, and one column of text for each keyword.
    problems : list of str
        For each HARP, why its download failed, or "". After a failure, the HARP's cached records are returned.
    """
    seconds = max(session.timeout, HARP_SECONDS)
    patient_session = replace(session, timeout=seconds, tries=4, retry_for=seconds, backoff=1, silences=4)
    if not session.offline:
        forget_harps(timedelta(days=3))
    answers = list(
        in_threads(partial(_updated_harp, patient_session, keywords, newest), harpnums, _CONNECTIONS)
    )
    cells = _table(_joined(*(columns for columns, _ in answers)), keywords)
    return cells, [problem for _, problem in answers]


def forget_harps(unused_for: timedelta = timedelta.min) -> None:
    """Delete the cached records of the HARPs that were last updated more than `unused_for` ago, or by default all."""
    cache.forget(cache.copy_folder(JSOC, _NRT_SERIES), unused_for)


def _updated_harp(
    session: Session, keywords: Sequence[str], newest: str, harpnum: int
) -> tuple[_Columns, str]:
    """Bring one HARP's cached records up to date. Return the records, and why the download failed or ""."""
    name = f"{cache.copy_folder(JSOC, _NRT_SERIES)}/{harpnum:d}_{cache.digest(','.join(keywords))}.json"
    file = cache.stored(name, _check_cached_harp)
    cached_records: _Columns = {}
    time_range = ""
    if file:
        cached_records = _columns(file.read_bytes())
        last_cached = max(cached_records["T_REC"])
        if last_cached >= newest:
            return cached_records, ""
        start = datetime.strptime(last_cached, _T_REC_FORMAT) - _OVERLAP
        # No HARP stays in view for 30 days.
        time_range = f"{start:{_T_REC_FORMAT}}/30d"
    try:
        new_records = _ask(session, f"{_NRT_SERIES}[{harpnum:d}][{time_range}]", keywords)
    except ServiceError as error:
        return cached_records, str(error)
    if new_records and "T_REC" not in new_records:
        return cached_records, "JSOC sent records that have no time (T_REC). Try again later."
    columns = _latest_versions(_joined(cached_records, new_records))
    cache.store(name, _as_reply(columns))
    return columns, ""


def _latest_versions(columns: _Columns) -> _Columns:
    """Keep the last record of each T_REC. Records with a malformed T_REC are dropped, as it decides the next query."""
    times = columns.get("T_REC", [])
    row_of_time = {time: row for row, time in enumerate(times) if _T_REC_PATTERN.fullmatch(time)}
    return {keyword: [cells[row] for row in row_of_time.values()] for keyword, cells in columns.items()}


def _as_reply(columns: _Columns) -> bytes:
    """Encode records in the JSON layout of JSOC's replies, so that one parser reads both replies and the cache."""
    keywords = [{"name": keyword, "values": cells} for keyword, cells in columns.items()]
    count = len(columns.get("T_REC", []))
    return json.dumps({"status": 0, "count": count, "keywords": keywords}).encode()


def _joined(*parts: _Columns) -> _Columns:
    """Concatenate sets of records. A keyword that one set lacks is filled with JSOC's word MISSING."""
    joined: _Columns = {keyword: [] for part in parts for keyword in part}
    for part in parts:
        missing = ["MISSING"] * len(part.get("T_REC", []))
        for keyword, cells in joined.items():
            cells += part.get(keyword, missing)
    return joined


def _check_cached_harp(content: bytes) -> None:
    """Raise a ValueError unless a cached file holds records, the last of which has a valid T_REC."""
    _check(content)
    times = _columns(content).get("T_REC", [])
    datetime.strptime(max(times), _T_REC_FORMAT)


def records(
    session: Session, first: date, days: int, keywords: Sequence[str], segments: Sequence[str], *, nrt: bool
) -> pd.DataFrame:
    """Return the records of all HARPs at steps of 96 minutes, for `days` days from the day `first`.

    The table has a column of text for each keyword. For each of the `segments`, such as "magnetogram", it has a column
    with the path of the image in cylindrical equal-area (CEA) projection. `nrt` chooses the near-real-time series
    over the definitive one. Ask for a month at most, because JSOC fails near 30,000 records.
    """
    series = sharp_series(nrt=nrt, remapped=bool(segments))
    return query(session, f"{series}[][{first:%Y.%m.%d}_00:00:00_TAI/{days:d}d@96m]", keywords, segments)


def sharp_series(*, nrt: bool, remapped: bool) -> str:
    """Return JSOC's name of a SHARP series: near-real-time or definitive, and `remapped` to CEA or in CCD pixels."""
    projection = "_cea" if remapped else ""
    processing = "_nrt" if nrt else ""
    return f"hmi.sharp{projection}_720s{processing}"


def segment(session: Session, path: str) -> bytes:
    """Download the FITS image at a path that `records` returned. The image's header has no SHARP keywords."""
    return session.get(JSOC, path.lstrip("/"), checks.fits).content


def query(
    session: Session, record_set: str, keywords: Sequence[str], segments: Sequence[str] = ()
) -> pd.DataFrame:
    """Run a JSOC record-set query, and return one column of text for each keyword and each segment."""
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
    """Raise a ValueError unless a reply has the status 0 and one value of each keyword for each record."""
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
