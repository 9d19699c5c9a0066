"""The JSON feeds of NOAA's Space Weather Prediction Center."""

from datetime import timedelta

from heliaster.services import checks
from heliaster.services.cache import Download, cached
from heliaster.services.session import Session
from heliaster.services.settings import MAX_FEED_BYTES, Archive

SWPC = Archive("SWPC", "https://services.swpc.noaa.gov/json/", MAX_FEED_BYTES)

EVENTS_SPAN = timedelta(days=28)
"""How far back `events` is sure to reach."""

XRAY_SPAN = timedelta(days=7)

_RENEWED_AFTER = timedelta(minutes=1)


def events(session: Session) -> Download:
    """Return about a month of edited events of every type, with the region of each flare."""
    return _feed(session, "edited_events.json", "begin_datetime")


def xray_flares(session: Session) -> Download:
    """Return the week's flares as they were detected in GOES data: as soon as each ends, but with no region."""
    check = checks.json_records("begin_time", may_be_empty=True)
    return cached(session, SWPC, "goes/primary/xray-flares-7-day.json", check, _RENEWED_AFTER)


def latest_xray_flare(session: Session) -> Download:
    """Return the last flare that was detected in GOES data, even if it has not ended."""
    check = checks.json_records("time_tag", may_be_empty=True)
    return cached(session, SWPC, "goes/primary/xray-flares-latest.json", check, _RENEWED_AFTER)


def xrays(session: Session) -> Download:
    """Return the week's GOES X-ray flux, a row for each minute and band."""
    return _feed(session, "goes/primary/xrays-7-day.json", "flux")


def regions(session: Session) -> Download:
    """Return about a month of daily region summaries, with SWPC's probabilities for each region."""
    # At solar minimum a month can pass without any region.
    check = checks.json_records("observed_date", may_be_empty=True)
    return cached(session, SWPC, "solar_regions.json", check, _RENEWED_AFTER)


def probabilities(session: Session) -> Download:
    """Return about a month of SWPC's full-disk probabilities for UTC days 1, 2 and 3."""
    return _feed(session, "solar_probabilities.json", "m_class_1_day")


def cycle_indices(session: Session) -> Download:
    """Return the monthly sunspot number and F10.7 since 1749."""
    return _feed(session, "solar-cycle/observed-solar-cycle-indices.json", "ssn", timedelta(hours=6))


def _feed(session: Session, path: str, field: str, keep: timedelta = _RENEWED_AFTER) -> Download:
    return cached(session, SWPC, path, checks.json_records(field), keep)
