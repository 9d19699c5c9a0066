"""Download SHARP records, and the flare lists for the same days, one month at a time."""

import logging
from collections.abc import Sequence
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from heliaster.core.files import PathLike, write_bytes
from heliaster.core.folder import claimed
from heliaster.core.progress import track
from heliaster.errors import InputError
from heliaster.flares.data.events import read_events
from heliaster.flares.data.keywords import KEYWORDS
from heliaster.flares.data.series import DEFINITIVE, NRT
from heliaster.flares.fetch.images import check_segments, fetch_images
from heliaster.services import NotFoundError, Session, checks, hek, jsoc, ngdc, swpc
from heliaster.services.cache import modified, now
from heliaster.services.session import Check, side_by_side
from heliaster.tables import TimeLike, parse_time, write_table

log = logging.getLogger(__name__)

RECORD_KEYWORDS = ("T_REC", "HARPNUM", "NOAA_ARS", "QUALITY", "LAT_FWT", "LON_FWT", *KEYWORDS)

_FIRST_DAY = pd.Timestamp("2010-05-01")
_DAY = pd.Timedelta(days=1)
# Forecasts look back on a month of flares, and their labels look three days ahead.
_FLARES_BEFORE, _FLARES_AFTER = 30 * _DAY, 4 * _DAY
# The archives may add to a file for this long after its last day, so a copy made sooner is downloaded again.
_SETTLES_IN = {DEFINITIVE: 90 * _DAY, NRT: 3 * _DAY, "events": 14 * _DAY}


class Fetched(NamedTuple):
    """The folders that `fetch` filled, to pass to `flares.train` as `sharp`, `events` and `images`.

    `images` is None if no images were requested.
    """

    sharp: Path
    events: Path
    images: Path | None


def fetch(
    start: TimeLike,
    end: TimeLike,
    out: PathLike,
    *,
    nrt: bool = False,
    segments: Sequence[str] = (),
    session: Session | None = None,
) -> Fetched:
    """Download the SHARP records and flare lists of a range of days, to train or test a flare model.

    Files that are already in `out` are not downloaded again, so an interrupted download resumes where it stopped.

    Parameters
    ----------
    start, end
        The first and the last day, such as "2014-10-01". Both are included.
    out
        The folder to fill. It gets the subfolders `sharp`, `events` and, if images are requested, `images`.
    nrt
        Whether to download the near-real-time SHARP series in place of the definitive series.
    segments
        The images to download for each record, by JSOC's segment names, such as "magnetogram" or "Br".
    session
        A `heliaster.services.Session` with your own time limits and retries.

    Returns
    -------
    Fetched
        The folders, as the attributes `sharp`, `events` and `images`. `flares.train` takes them under these names.

    Examples
    --------
    >>> fetched = fetch("2014-10-01", "2014-10-31", "archive")  # doctest: +SKIP
    >>> fetch("2003-10-01", "2003-10-31", "archive")
    Traceback (most recent call last):
    heliaster.errors.InputError: SHARP records run from 2010-05-01 to today. Choose days within that period.
    """
    first, last = _days(start, end)
    segments, session = check_segments(segments), session or Session()
    with claimed(out, "sharp", "events", "images") as folder:
        fetched = Fetched(folder / "sharp", folder / "events", folder / "images" if segments else None)
        count = 0
        for month in track(pd.period_range(first, last, freq="M"), "SHARP records"):
            days = pd.date_range(max(month.start_time, first), min(month.end_time, last))
            count += _fetch_records(session, days, fetched.sharp, nrt)
            if fetched.images:
                fetch_images(session, days, segments, fetched.images, nrt)
        if not count:
            remedy = (
                "Check the dates."
                if nrt
                else "Definitive records appear over a month late. For near-real-time records, try `nrt=True`."
            )
            raise InputError(f"JSOC has no SHARP records from {first:%Y-%m-%d} to {last:%Y-%m-%d}. {remedy}")
        log.info(f"{fetched.sharp} now holds {count:,} records from {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
        months = pd.period_range(first - _FLARES_BEFORE, min(last + _FLARES_AFTER, now()), freq="M")
        for month in track(months, "Flare lists"):
            _fetch_flares(session, month, fetched.events)
    # Reading the lists tells the user of any gaps, and of an unusual share of M and X flares with no region.
    read_events(fetched.events)
    return fetched


def _days(start: TimeLike, end: TimeLike) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Return the first and the last day to download, limited to the period in which SHARP records exist."""
    first, last = parse_time(start, "`start=`").normalize(), parse_time(end, "`end=`").normalize()
    if last < first:
        raise InputError(f"`end=` {last:%Y-%m-%d} is before `start=` {first:%Y-%m-%d}. Swap them.")
    first, last = max(first, _FIRST_DAY), min(last, pd.Timestamp(now()).normalize())
    if last < first:
        raise InputError(
            f"SHARP records run from {_FIRST_DAY:%Y-%m-%d} to today. Choose days within that period."
        )
    return first, last


def _is_final(path: Path, last_day: pd.Timestamp, kind: str, check: Check) -> bool:
    """Tell whether a file exists, is undamaged, and was downloaded after the archive stopped adding to it."""
    return checks.passes(check, path) and modified(path) > last_day + _SETTLES_IN[kind]


def _fetch_records(session: Session, days: pd.DatetimeIndex, folder: Path, nrt: bool) -> int:
    """Store the SHARP records of `days` in a Parquet file, as JSOC's own text, and return the number of records."""
    series = NRT if nrt else DEFINITIVE
    path = folder / f"{series}_{days[0]:%Y-%m-%d}_{days[-1]:%Y-%m-%d}.parquet"
    if not _is_final(path, days[-1], series, checks.parquet):
        records = jsoc.records(session, days[0], len(days), RECORD_KEYWORDS, (), nrt=nrt)
        write_table(records.assign(series=series), path)
    return len(pd.read_parquet(path, columns=["T_REC"]))


def _fetch_flares(session: Session, month: pd.Period, folder: Path) -> None:
    """Store one month's flare lists in `folder`.

    SWPC's daily lists are preferred, because they give a region for the most flares. Missing days are filled from
    SWPC's live feed, NGDC's yearly report or HEK. The file names sort in this order of preference, which
    `read_events` follows. The daily file is written last, so that it marks the month as complete.
    """
    daily = folder / f"daily_{month}.txt"
    if _is_final(daily, month.end_time, "events", ngdc.check_daily):
        return
    days = pd.date_range(month.start_time, min(month.end_time, now()))
    with side_by_side(partial(_daily_report, session), days) as answers:
        reports = list(answers)
    missing = [day for day, report in zip(days, reports, strict=True) if not report]
    in_feed = [day for day in missing if day >= now() - swpc.EVENTS_SPAN]
    if in_feed:
        write_bytes(folder / f"edited_{month}.json", swpc.events(session).path.read_bytes())
    if len(missing) > len(in_feed) and month.year <= ngdc.LAST_REPORT_YEAR:
        write_bytes(folder / f"goes-xrs-report_{month.year}.txt", ngdc.yearly_report(session, month.year))
    elif len(missing) > len(in_feed):
        write_bytes(folder / f"hek_{month}.json", hek.flares(session, days[0], days[-1] + _DAY))
    if len(missing) < len(days):
        write_bytes(daily, b"".join(reports))


def _daily_report(session: Session, day: date) -> bytes:
    """Return SWPC's list of one day's events, or empty bytes if the archive has no list for that day."""
    try:
        return ngdc.daily_events(session, day)
    except NotFoundError:
        return b""
