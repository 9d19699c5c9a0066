"""The client of NOAA's archive of flare lists at NCEI, which was formerly called NGDC."""

from datetime import date

from heliaster.services import checks
from heliaster.services.session import Session
from heliaster.services.settings import Archive

NGDC = Archive("NGDC", "https://www.ngdc.noaa.gov/stp/space-weather/")

LAST_REPORT_YEAR = 2016
"""The last year that has a whole yearly report."""

check_daily = checks.text(start=rb":Product:", end=rb"\n")


def daily_events(session: Session, day: date) -> bytes:
    """Download SWPC's edited list of solar events for one UTC day. A day that NCEI lacks raises `NotFoundError`."""
    path = f"swpc-products/daily_reports/solar_event_reports/{day:%Y/%m/%Y%m%d}events.txt"
    return session.get(NGDC, path, check_daily).content


def yearly_report(session: Session, year: int) -> bytes:
    """Return the fixed-width report of a year's GOES X-ray flares."""
    path = f"solar-data/solar-features/solar-flares/x-rays/goes/xrs/goes-xrs-report_{year}.txt"
    return session.get(NGDC, path, checks.text(start=rb"31777", end=rb"31777.{58,}\s*\x1a?")).content
