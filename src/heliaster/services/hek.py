"""The client of the Heliophysics Event Knowledgebase (HEK), which holds a copy of SWPC's flare list."""

import json
from datetime import datetime

from heliaster.errors import ServiceError
from heliaster.services import checks
from heliaster.services.session import Session
from heliaster.services.settings import Archive

HEK = Archive("HEK", "https://www.lmsal.com/hek/")

MAX_PAGES = 100
_SWPC_FLARES = {
    **{"cosec": "2", "cmd": "search", "type": "column", "event_type": "fl"},
    **{"event_coordsys": "helioprojective", "x1": "-5000", "x2": "5000", "y1": "-5000", "y2": "5000"},
    **{"param0": "FRM_Name", "op0": "=", "value0": "SWPC"},
}


def flares(session: Session, start: datetime, end: datetime) -> bytes:
    """Return SWPC's flares between two UTC times, as one JSON list.

    Ask for one month at a time, because HEK does not answer queries that span years.
    """
    span = {"event_starttime": f"{start:%Y-%m-%dT%H:%M:%S}", "event_endtime": f"{end:%Y-%m-%dT%H:%M:%S}"}
    found = []
    for page in range(1, MAX_PAGES + 1):
        query = {**_SWPC_FLARES, **span, "page": str(page)}
        reply = json.loads(session.get(HEK, "her", _check, query).content)
        found += reply["result"]
        if not reply["overmax"]:
            return json.dumps(found).encode()
    raise ServiceError(
        f"HEK has more than {MAX_PAGES} pages of flares from {start:%Y-%m-%d}. Ask for a shorter period."
    )


def _check(content: bytes) -> None:
    reply = checks.json_value(content)
    paged = isinstance(reply, dict) and "overmax" in reply
    if not (paged and checks.are_records(reply.get("result"), "event_starttime")):
        raise ValueError("JSON that is not a page of events")
