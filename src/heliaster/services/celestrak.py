"""CelesTrak's compilation of Kp, Ap and F10.7."""

from datetime import timedelta

from heliaster.services import checks
from heliaster.services.cache import Download, cached
from heliaster.services.session import Session
from heliaster.services.settings import Archive

CELESTRAK = Archive("CelesTrak", "https://celestrak.org/SpaceData/")


def space_weather(session: Session) -> Download:
    """Return the CSSI space-weather file, daily since 1957."""
    check = checks.text(start=rb"DATATYPE CssiSpaceWeather", end=rb"END MONTHLY_\w+\s*")
    return cached(session, CELESTRAK, "SW-All.txt", check, keep=timedelta(hours=3))
