"""The client for the JSON feeds of NOAA's Space Weather Prediction Center (SWPC)."""

from datetime import timedelta

from heliaster.services import checks
from heliaster.services.cache import Download, cached
from heliaster.services.session import Session
from heliaster.services.settings import MAX_FEED_BYTES, Archive

SWPC = Archive("SWPC", "https://services.swpc.noaa.gov/json/", MAX_FEED_BYTES)

EVENTS_SPAN = timedelta(days=28)
"""The period that the feed of `events` always covers, counted back from now."""

XRAY_SPAN = timedelta(days=7)
"""The period that the feeds of `xray_flares` and `xrays` cover, counted back from now."""

_RENEWED_AFTER = timedelta(minutes=1)


def events(session: Session) -> Download:
    """Return SWPC's edited list of about a month of solar events of all types. It gives the region of each flare."""
    return _feed(session, "edited_events.json", "begin_datetime")


def xray_flares(session: Session) -> Download:
    """Return the last week's flares that SWPC detected automatically in GOES X-ray data.

    A flare appears in this feed as soon as it ends, but the feed gives no regions.
    """
    check = checks.json_records("begin_time", may_be_empty=True)
    return cached(session, SWPC, "goes/primary/xray-flares-7-day.json", check, _RENEWED_AFTER)


def latest_xray_flare(session: Session) -> Download:
    """Return the last flare that was detected in GOES data, even if it has not ended."""
    check = checks.json_records("time_tag", may_be_empty=True)
    return cached(session, SWPC, "goes/primary/xray-flares-latest.json", check, _RENEWED_AFTER)


def xrays(session: Session) -> Download:
    """Return the GOES X-ray flux of the last week, with one record for each minute and wavelength band."""
    return _feed(session, "goes/primary/xrays-7-day.json", "flux")


def regions(session: Session) -> Download:
    """Return about a month of daily region summaries, with SWPC's probabilities for each region."""
    # At solar minimum a month can pass without any region.
    check = checks.json_records("observed_date", may_be_empty=True)
    return cached(session, SWPC, "solar_regions.json", check, _RENEWED_AFTER)


def probabilities(session: Session) -> Download:
    """Return about a month of SWPC's own forecasts: the full disk's chance of a flare, 1, 2 and 3 days ahead."""
    return _feed(session, "solar_probabilities.json", "m_class_1_day")


def cycle_indices(session: Session) -> Download:
    """Return SWPC's table of the monthly mean sunspot number since 1749, with the monthly F10.7 of recent years."""
    return _feed(session, "solar-cycle/observed-solar-cycle-indices.json", "ssn", timedelta(hours=6))


def _feed(session: Session, path: str, field: str, keep: timedelta = _RENEWED_AFTER) -> Download:
    return cached(session, SWPC, path, checks.json_records(field), keep)
