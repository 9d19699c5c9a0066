"""WDC-SILSO, the keeper of the sunspot number."""

from datetime import timedelta

from heliaster.services import checks
from heliaster.services.cache import Download, cached
from heliaster.services.session import Session
from heliaster.services.settings import Archive

SILSO = Archive("SILSO", "https://www.sidc.be/SILSO/DATA/")


def monthly_means(session: Session) -> Download:
    """Return the version 2 monthly means since 1749: no header, semicolons."""
    check = checks.text(start=rb"\d{4};\d\d;", end=rb"\d{4};\d\d(;[ \d.-]+){4};\d\s*")
    return cached(session, SILSO, "SN_m_tot_V2.0.csv", check, keep=timedelta(hours=6))
