"""JSOC, the archive of SDO/HMI: SHARP keywords and magnetograms."""

import json
from collections.abc import Sequence
from datetime import date
from urllib.parse import urlencode

import pandas as pd

from heliaster.services import checks
from heliaster.services.session import Session
from heliaster.services.settings import Archive

JSOC = Archive("JSOC", "http://jsoc.stanford.edu/")


def current_harps(session: Session) -> pd.DataFrame:
    """Return T_REC, HARPNUM and NOAA_ARS of the near-real-time HARPs in the newest frame."""
    return query(session, "hmi.mharp_720s_nrt[][$]", ("T_REC", "HARPNUM", "NOAA_ARS"))


def harp_records(session: Session, harpnum: int, keywords: Sequence[str]) -> pd.DataFrame:
    """Return every near-real-time record of one HARP."""
    return query(session, f"hmi.sharp_720s_nrt[{harpnum:d}][]", keywords)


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
    reply = session.get(JSOC, _request(record_set, keywords, segments), _check)
    return _cells(reply.content, [*keywords, *segments])


def _request(record_set: str, keywords: Sequence[str], segments: Sequence[str] = ()) -> str:
    fields = {"op": "rs_list", "ds": record_set, "key": ",".join(keywords), "seg": ",".join(segments)}
    return f"cgi-bin/ajax/jsoc_info?{urlencode({name: text for name, text in fields.items() if text})}"


def _cells(content: bytes, asked: Sequence[str]) -> pd.DataFrame:
    reply = json.loads(content)
    columns = [*reply.get("keywords", []), *reply.get("segments", [])]
    cells = {column["name"]: column["values"] for column in columns}
    return pd.DataFrame(cells or {name: [] for name in asked}, dtype="str")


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
