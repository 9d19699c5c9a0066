"""The client for full-disk pictures of the Sun from the Solar Dynamics Observatory (SDO), which JSOC serves."""

from datetime import datetime

from heliaster.services import checks
from heliaster.services.session import Session
from heliaster.services.settings import MAX_FEED_BYTES, Archive

SDO = Archive("SDO", "https://jsoc1.stanford.edu/data/hmi/images/", MAX_FEED_BYTES)

_TIME_FORMAT = "%Y%m%d_%H%M%S"


def latest_time(session: Session) -> datetime:
    """Return the time of the newest picture that the archive has."""
    return _last_time(session.get(SDO, "image_times.json", _last_time).content)


def continuum(session: Session, taken: datetime) -> bytes:
    """Download the white-light picture of the Sun that was `taken` at a given time, as a JPEG 4096 pixels wide."""
    return session.get(SDO, f"{taken:%Y/%m/%d}/{taken:{_TIME_FORMAT}}_Ic_4k.jpg", _check_jpeg).content


def _last_time(content: bytes) -> datetime:
    times = checks.json_value(content)
    try:
        return datetime.strptime(times["last"], _TIME_FORMAT)
    except (LookupError, TypeError, ValueError):
        raise ValueError("a reply that gives no time for its last picture") from None


def _check_jpeg(content: bytes) -> None:
    if not content.startswith(b"\xff\xd8"):
        raise ValueError("an error page in place of a picture")
