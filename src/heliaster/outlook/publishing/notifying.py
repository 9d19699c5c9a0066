"""Send notices through Apprise. Its URLs hold tokens, so no message, log or file gets one."""

import hashlib
import logging
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from heliaster.core.extras import require_extra
from heliaster.errors import InputError, warn
from heliaster.outlook.publishing.notices import Notice, Notices
from heliaster.tables import iso

TRIED_FOR = pd.Timedelta(days=2)
"""How long a notice waits for a receiver that is down."""

# Apprise's users join URLs with commas. Read as one, the later tokens would go to the first host.
_BETWEEN_URLS = re.compile(r"[\s,;]+(?=\w+://)")
_TYPES = {"alert": "warning", "cleared": "success", "missing": "failure", "restored": "success"}


def receivers(urls: Sequence[str]) -> dict[str, Any]:
    """Return an Apprise service for each URL, under a key that is too short to betray its token."""
    urls = [url.strip() for given in urls for url in _BETWEEN_URLS.split(given) if url.strip()]
    if not urls:
        return {}
    require_extra("notify", "Sending notices")
    from apprise import Apprise

    found = {}
    for place, url in enumerate(urls, 1):
        with _unlogged():
            service = Apprise.instantiate(url)
        if service is None:
            raise InputError(
                f"URL {place} of `notify=` is none that Apprise knows. Write it like json://host/path."
            )
        found[hashlib.sha256(url.encode()).hexdigest()[:5]] = Apprise(service)
    return found


def deliver(notices: Notices, state: Path, services: dict[str, Any], at: pd.Timestamp) -> None:
    """Send each receiver the notices that it lacks, in order, and keep the account of that in the file `state`."""

    def send(notice: Notice, key: str) -> bool:
        # Noted first: a killed run has mostly been waiting for the reply to a notice that arrived.
        notice.sent.append(key)
        notices.save(state)
        if services[key].notify(notice.text, notice.title, _TYPES[notice.topic], body_format="text"):
            return True
        notice.sent.remove(key)
        notices.save(state)
        return False

    # Ctrl-C and SIGTERM interrupt only the main thread, so the notice that is under way gets settled.
    with _unlogged(), ThreadPoolExecutor(1) as sender:
        failed = []
        for place, key in enumerate(services, 1):
            due = (
                each for each in notices.notices if key not in each.sent and each.time >= iso(at - TRIED_FOR)
            )
            if not all(sender.submit(send, notice, key).result() for notice in due):
                failed.append(place)
    for place in failed:
        warn(f"URL {place} of `notify=` did not take its notices. The next run tries again.")


@contextmanager
def _unlogged() -> Iterator[None]:
    """Apprise and the HTTP libraries under it quote URLs in their logs."""
    earlier = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(earlier)
