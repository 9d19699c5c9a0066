"""The copies of the pages that were issued: their names, which of them stay, and when the next is due."""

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
    """Return the address of the page of an issue time, relative to the site."""
    return f"{EARLIER}/{time:{_PAGE_NAME}}"


def earlier_pages(folder: Path, links: Collection[str] = ()) -> tuple[list[pd.Timestamp], list[str]]:
    """Return the issue times of the pages to keep, newest first, and the names of the others.

    The latest pages stay, the first of each of the latest hours and days, and any that one of `links` leads to.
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
    """Return how long the next run may take to come: the longest wait that ended in the last day, up to a day.

    The longest is taken so that a job with uneven hours is not called late every night.

    >>> at = pd.Timestamp("2024-05-09T09:00")
    >>> usual_step([at - pd.Timedelta(hours=hours) for hours in (3, 24, 27)], at) / pd.Timedelta(hours=1)
    21.0
    """
    runs = [*sorted(time for time in earlier if time < at), at]
    waits = [end - start for start, end in pairwise(runs) if at - end < _DAY]
    return min(max(waits, default=_DAY), _DAY)
