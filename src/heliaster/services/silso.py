"""The client of WDC-SILSO, the data centre that publishes the international sunspot number."""

from datetime import timedelta

from heliaster.services import checks
from heliaster.services.cache import Download, cached, copy_folder, stored
from heliaster.services.session import Session
from heliaster.services.settings import MAX_FEED_BYTES, Archive

SILSO = Archive("SILSO", "https://www.sidc.be/SILSO/DATA/", MAX_FEED_BYTES)

_MONTHLY = "SN_m_tot_V2.0.csv"
_WHOLE_ROWS = checks.text(start=rb"\d{4};\d\d;", end=rb"\d{4};\d\d(;[ \d.-]+){4};\d\s*")
_FIRST_PUBLISHED = b"2015;06"


def monthly_means(session: Session) -> Download:
    """Return SILSO's file of monthly mean sunspot numbers (version 2) since 1749. It has semicolons and no header."""
    copy = stored(f"{copy_folder(SILSO, _MONTHLY)}/{_MONTHLY}", _WHOLE_ROWS)
    cached_months = len(_rows(copy.read_bytes())) if copy else 0

    def check(content: bytes) -> None:
        _WHOLE_ROWS(content)
        # The record only grows, and a reply may be cut at the end of a row.
        rows = _rows(content)
        if len(rows) < cached_months or rows[-1] < _FIRST_PUBLISHED:
            raise ValueError(f"a cut-off record of {len(rows):,} months")

    return cached(session, SILSO, _MONTHLY, check, keep=timedelta(hours=6))


def _rows(content: bytes) -> list[bytes]:
    return content.strip().splitlines()
