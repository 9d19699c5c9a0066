"""JSOC, the archive of SDO/HMI: SHARP keywords and magnetograms."""

import json
import logging
from collections.abc import Sequence
from datetime import date
from types import SimpleNamespace

import pandas as pd

from heliaster.services import checks
from heliaster.services.session import Session
from heliaster.services.settings import Archive

# Importing drms configures the application's root logger, unless that already has a handler.
logging.root.addHandler(_placeholder := logging.NullHandler())
import drms  # noqa: E402

logging.root.removeHandler(_placeholder)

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
    """Return a column of text for each keyword and segment. drms's own conversion would lose QUALITY."""
    reply = _Client(session).rs_list(record_set, key=list(keywords), seg=list(segments) or None)
    columns = [*reply.get("keywords", []), *reply.get("segments", [])]
    cells = {column["name"]: column["values"] for column in columns}
    return pd.DataFrame(cells or {name: [] for name in (*keywords, *segments)}, dtype="str")


class _Client(drms.HttpJsonClient):  # type: ignore[misc]
    """drms's requests, sent through a session: drms itself neither retries nor checks replies."""

    def __init__(self, session: Session) -> None:
        super().__init__(drms.ServerConfig(name=JSOC.name, url_jsoc_info=f"{JSOC.url}cgi-bin/ajax/jsoc_info"))
        self._session = session

    def _json_request(self, url: str) -> SimpleNamespace:
        reply = self._session.get(JSOC, url.removeprefix(JSOC.url), _check)
        return SimpleNamespace(data=json.loads(reply.content))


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
