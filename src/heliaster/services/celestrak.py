"""CelesTrak's compilation of Kp, Ap and F10.7.

Its usage policy asks software to stop at any status but 200, and not to fetch sixty years each time.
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
    """Return the CSSI space-weather file of the last five years."""
    return cached(session, CELESTRAK, "SW-Last5Years.txt", _CHECK, _BETWEEN_UPDATES, rest=_BETWEEN_UPDATES)


def all_days(session: Session, reaching: datetime) -> Download:
    """Return the same since 1957. Any copy that was fetched after the day `reaching` will do."""
    keep = max(now() - reaching - timedelta(days=2), _BETWEEN_UPDATES)
    return cached(session, CELESTRAK, "SW-All.txt", _CHECK, keep, rest=_BETWEEN_UPDATES)
