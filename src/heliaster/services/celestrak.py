"""The client of CelesTrak, which compiles the daily Kp, Ap and F10.7 indices.

CelesTrak's usage policy asks software to stop after any HTTP status other than 200, and not to download the whole
record each time.
"""

from datetime import datetime, timedelta

from heliaster.services import checks
from heliaster.services.cache import Download, cached, now
from heliaster.services.session import Session
from heliaster.services.settings import MAX_FEED_BYTES, Archive

CELESTRAK = Archive("CelesTrak", "https://celestrak.org/SpaceData/", MAX_FEED_BYTES)

_BETWEEN_UPDATES = timedelta(hours=3)
_CHECK = checks.text(start=rb"DATATYPE CssiSpaceWeather", end=rb"END (OBSERVED|\w+_PREDICTED|MONTHLY_FIT)\s*")


def recent_days(session: Session) -> Download:
    """Return CelesTrak's space-weather file of the last five years, in the fixed-width CSSI format."""
    return cached(session, CELESTRAK, "SW-Last5Years.txt", _CHECK, _BETWEEN_UPDATES, rest=_BETWEEN_UPDATES)


def all_days(session: Session, reaching: datetime) -> Download:
    """Return CelesTrak's space-weather file of all days since 1957.

    The file is needed only up to the day `reaching`, so any cached copy that covers that day is used.
    """
    keep = max(now() - reaching - timedelta(days=2), _BETWEEN_UPDATES)
    return cached(session, CELESTRAK, "SW-All.txt", _CHECK, keep, rest=_BETWEEN_UPDATES)
