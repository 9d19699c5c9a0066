"""The Solar Dynamics Observatory's latest pictures."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from heliaster.errors import ServiceError
from heliaster.services.session import Session
from heliaster.services.settings import Archive

SDO = Archive("SDO", "https://sdo.gsfc.nasa.gov/assets/img/latest/")


def continuum(session: Session) -> tuple[bytes, datetime]:
    """Return the white-light disc as a JPEG, and when the server got it, in UTC. Its name has no time."""
    content, headers = session.get(SDO, "latest_1024_HMIIC.jpg", _check)
    try:
        return content, parsedate_to_datetime(headers["Last-Modified"]).astimezone(UTC).replace(tzinfo=None)
    except (KeyError, ValueError, OverflowError):
        raise ServiceError("SDO's latest picture has no time, so it may be old.") from None


def _check(content: bytes) -> None:
    if not content.startswith(b"\xff\xd8"):
        raise ValueError("an error page in place of a picture")
