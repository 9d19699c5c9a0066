"""The archive of earlier pages: their file names, which pages are kept, and the usual time between runs."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

import pandas as pd

EARLIER = "earlier"
RECENT_PAGES, HOURLY_PAGES, DAILY_PAGES = 48, 48, 30

_PAGE_NAME = "%Y%m%dT%H%M.html"
_PAGE_PATTERN = f"{'[0-9]' * 8}T{'[0-9]' * 4}.html"
_DAY = pd.Timedelta(days=1)


def earlier_name(time: pd.Timestamp) -> str:
    """Return the address of the archived page for an issue time, relative to the site's folder."""
    return f"{EARLIER}/{time:{_PAGE_NAME}}"


def earlier_pages(folder: Path, links: Collection[str] = ()) -> tuple[list[pd.Timestamp], list[str]]:
    """Return the issue times of the archived pages to keep, newest first, and the addresses of the pages to
    delete.

    The pages to keep are the last 48, the first page of each of the last 48 hours and 30 days that had a
    run, and any page that one of the notices' `links` points to.
    """
    names = sorted(path.name for path in (folder / EARLIER).glob(_PAGE_PATTERN))
    times = pd.to_datetime(names, format=_PAGE_NAME, errors="coerce").dropna()
    hourly = times[~times.floor("h").duplicated()]
    daily = times[~times.floor("D").duplicated()]
    linked_names = {link.partition("#")[0] for link in links}
    linked = [time for time in times if earlier_name(time) in linked_names]
    kept = {*times[-RECENT_PAGES:], *hourly[-HOURLY_PAGES:], *daily[-DAILY_PAGES:], *linked}
    return sorted(kept, reverse=True), [earlier_name(time) for time in times if time not in kept]


def usual_step(earlier: Sequence[pd.Timestamp], at: pd.Timestamp) -> pd.Timedelta:
    """Estimate the time until the next run, from the issue times of `earlier` runs.

    The estimate is the longest interval between runs that ended in the 24 hours before `at`, and at most a
    day. The longest is used so that a job that pauses at night is not reported as late every night.

    >>> at = pd.Timestamp("2024-05-09T09:00")
    >>> usual_step([at - pd.Timedelta(hours=hours) for hours in (3, 24, 27)], at) / pd.Timedelta(hours=1)
    21.0
    """
    runs = [*sorted(time for time in earlier if time < at), at]
    waits = [end - start for start, end in pairwise(runs) if at - end < _DAY]
    return min(max(waits, default=_DAY), _DAY)
