"""Send notices to services such as mail or Slack through the Apprise library.

Each receiver gets each notice at least once. Receivers' URLs contain secret tokens, so they must never
appear in a message, log or file.
"""

import hashlib
import logging
import math
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from heliaster.core.extras import require_extra
from heliaster.errors import InputError, warn
from heliaster.outlook.publishing.notices.state import Notice, stored_time

TRIED_FOR = pd.Timedelta(days=2)
"""How long later runs keep trying to send a notice to a receiver that is down."""
LAST_START_SECONDS, DEADLINE_SECONDS = 40.0, 50.0
"""Seconds after which a run stops sending further notices, and after which it stops waiting for replies."""

# Apprise's users join URLs with commas. Unless they are split, the later URLs' tokens go to the first host.
_BETWEEN_URLS = re.compile(r"[\s,;]+(?=\w+://)")
_TYPES = {"alert": "warning", "cleared": "success", "missing": "failure", "restored": "success"}
_THREAD_NAME = "heliaster-notices"


def receivers(urls: Sequence[str]) -> dict[str, Any]:
    """Return an Apprise object for each URL. Its key is a hash of the URL, too short to reveal the URL's token."""
    urls = [url.strip() for given in urls for url in _BETWEEN_URLS.split(given) if url.strip()]
    if not urls:
        return {}
    require_extra("notify", "Sending notices")
    from apprise import Apprise, AppriseAsset

    # Apprise's own time limit uses threads that delay the program's exit, so `deliver` enforces the limit instead.
    settings = AppriseAsset(service_timeout=0)
    found = {}
    for place, url in enumerate(urls, 1):
        with _unlogged():
            service = Apprise.instantiate(url, asset=settings)
        if service is None:
            raise InputError(
                f"URL {place} of `notify=` is not a notification URL that Apprise recognises. "
                "See Apprise's list of services for the right form."
            )
        if "rto=" not in url:
            # By itself Apprise waits 4 s, and takes a later answer for a failure.
            service.socket_read_timeout = 2 * DEADLINE_SECONDS
        found[hashlib.sha256(url.encode()).hexdigest()[:5]] = Apprise(service)
    return found


def deliver(notices: Sequence[Notice], services: dict[str, Any], at: pd.Timestamp, site_url: str) -> None:
    """Send each receiver the notices of the last two days that it has not received, and record them as `sent`.

    Each receiver has its own thread, so a slow receiver does not delay the others.
    """
    recent = [notice for notice in notices if abs(at - stored_time(notice.time)) <= TRIED_FOR]
    senders = [_Sender(key, service, recent, site_url) for key, service in services.items()]
    deadline = time.monotonic() + DEADLINE_SECONDS
    with _unlogged():
        try:
            for sender in senders:
                sender.start()
            for sender in senders:
                sender.join(deadline - time.monotonic())
        finally:
            for sender in senders:
                sender.give_up()
    for place, key in enumerate(services, 1):
        if any(key not in notice.sent for notice in recent):
            warn(
                f"Some notices could not be delivered to URL {place} of `notify=`. The next run tries again."
            )


class _Sender(threading.Thread):
    """The thread that sends one receiver its notices. It is a daemon, so it never delays the program's exit."""

    def __init__(self, key: str, service: Any, notices: list[Notice], site_url: str) -> None:
        super().__init__(name=_THREAD_NAME, daemon=True)
        self._key = key
        self._service = service
        self._site_url = site_url
        self._due = _in_order([notice for notice in notices if key not in notice.sent])
        self._last_start = time.monotonic() + LAST_START_SECONDS
        self._under_way: Notice | None = None

    def run(self) -> None:
        """Send the notices that are due, in order, until the time for sending is over."""
        refused_subjects = set()
        for notice in self._due:
            if time.monotonic() > self._last_start:
                break
            # The end of an alert must not arrive before its beginning. Other subjects need not wait.
            if notice.subject in refused_subjects:
                continue
            self._under_way = notice
            if self._send(notice):
                notice.sent.append(self._key)
            else:
                refused_subjects.add(notice.subject)
            self._under_way = None

    def give_up(self) -> None:
        """Stop sending further notices, and count a stall for the notice that is still awaiting a reply."""
        self._last_start = -math.inf
        if (notice := self._under_way) is not None:
            notice.stalls += 1
            # The thread lives on until the receiver lets go, and would then log the receiver's URL.
            for handler in logging.root.handlers:
                handler.addFilter(_is_not_from_a_sender)

    def _send(self, notice: Notice) -> bool:
        """Send one notice with its link and id, and return whether the receiver accepted the notice."""
        lines = [notice.text]
        if notice.link:
            lines.append(f"Page: {self._site_url}{notice.link}")
        lines.append(f"Id: {notice.id}")
        notify_type = _TYPES.get(notice.topic, "info")
        return bool(self._service.notify("\n".join(lines), notice.title, notify_type, body_format="text"))


def _in_order(notices: list[Notice]) -> list[Notice]:
    """Order the notices for sending: oldest first, but with the subjects that stalled earlier runs last."""
    stalls: Counter[str] = Counter()
    for notice in notices:
        stalls[notice.subject] += notice.stalls
    return sorted(notices, key=lambda notice: stalls[notice.subject])


def _is_not_from_a_sender(record: logging.LogRecord) -> bool:
    return record.threadName != _THREAD_NAME


@contextmanager
def _unlogged() -> Iterator[None]:
    """Turn off all logging, because Apprise and its HTTP libraries write the secret URLs to their logs."""
    earlier = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(earlier)
