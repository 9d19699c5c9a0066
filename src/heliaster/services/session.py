"""Requests with a time limit, a size limit and retries, whose replies are checked before anyone uses them."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from http.client import responses
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias, TypeVar

import tenacity

from heliaster import __version__
from heliaster.core.parallel import Results, in_threads
from heliaster.errors import ServiceError
from heliaster.services.settings import Archive

if TYPE_CHECKING:
    import requests

CONNECTIONS = 4
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)

Item = TypeVar("Item")
Result = TypeVar("Result")
Check: TypeAlias = Callable[[bytes], object]
"""Raises ValueError, with the cause, for a reply that is not the data that was asked for.

It raises a ServiceError for a refusal that another try would not change.
"""


class Reply(NamedTuple):
    content: bytes
    headers: Mapping[str, str]


class NotFoundError(ServiceError):
    """The archive works, but does not hold what was asked for."""


class NoAnswerError(ServiceError):
    """The archive sent no status. It may never have seen the request."""


class _PassingError(ServiceError):
    """A fault that another try may not meet."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class _SilenceError(_PassingError, NoAnswerError):
    """The archive could not be reached, or did not answer in time."""


@dataclass
class Session:
    """One run's requests. The defaults suit bulk downloads; threads may share a session.

    Attributes
    ----------
    offline : make no request at all.
    timeout : seconds for one try, from looking up the host to the last byte.
    tries : how often a request is made at most.
    retry_for : seconds after which no further try starts.
    backoff : seconds before the second try. It doubles for each later one.
    silences : after how many unanswered requests in a row an archive is given up for the run.
    """

    offline: bool = False
    timeout: float = 180
    tries: int = 5
    retry_for: float = 600
    backoff: float = 1
    silences: int = 1
    _silent: dict[Archive, list[str]] = field(default_factory=dict, init=False, repr=False)
    _connections: threading.local = field(default_factory=threading.local, init=False, repr=False)

    @classmethod
    def quick(cls, offline: bool = False, timeout: float | None = None) -> Self:
        """Return a session for a forecast that someone is waiting for.

        >>> Session.quick().timeout
        7
        """
        return cls(offline, timeout=timeout or 7, tries=2, retry_for=2, backoff=0.2)

    def get(
        self,
        archive: Archive,
        path: str,
        check: Check,
        query: Mapping[str, str] | None = None,
        *,
        once: bool = False,
    ) -> Reply:
        """Return a reply that passed `check`. No message holds the `query`, so it may carry a token."""
        if self.offline:
            raise ServiceError(f"{archive.name} was not asked, because this run is offline.")
        unanswered = self._silent.setdefault(archive, [])
        if len(earlier := unanswered.copy()) >= self.silences:
            raise ServiceError(earlier[-1])
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            stop=tenacity.stop_after_attempt(1 if once else self.tries)
            | tenacity.stop_before_delay(self.retry_for),
            wait=tenacity.wait_combine(tenacity.wait_exponential(self.backoff), _as_long_as_asked),
            reraise=True,
        )
        try:
            reply = retrying(self._try, archive, path, check, query)
        except _SilenceError as error:
            # The run waits for a silent archive once, not once a request.
            unanswered.append(str(error))
            raise
        unanswered.clear()
        return reply

    def _try(self, archive: Archive, path: str, check: Check, query: Mapping[str, str] | None) -> Reply:
        # Imported late, because offline runs should not pay for it.
        import requests
        from urllib3.exceptions import HTTPError

        if not hasattr(self._connections, "pool"):
            self._connections.pool = requests.Session()
        pool, url = self._connections.pool, archive.url + path
        place = f"{archive.name} ({_without_secrets(url)})"
        limit = archive.max_reply_bytes
        try:
            response, content = _within(
                self.timeout, lambda: _download(pool, url, query, self.timeout, limit)
            )
        # These errors quote the query, so they are not chained.
        except (TimeoutError, requests.Timeout):
            raise _SilenceError(
                f"{place} did not answer within {self.timeout:g} s. Try again later."
            ) from None
        except requests.exceptions.SSLError:
            raise NoAnswerError(f"{place} failed the TLS check. Check the clock and certificates.") from None
        except requests.ConnectionError:
            raise _SilenceError(f"{place} could not be reached. Check the network, or try later.") from None
        except requests.exceptions.ChunkedEncodingError:
            raise _PassingError(f"{place} broke off its reply. Try again later.") from None
        except (requests.RequestException, HTTPError) as error:
            raise ServiceError(f"{place} failed ({type(error).__name__}). Check its base URL.") from None
        _check_status(place, response)
        if len(content) > limit:
            raise ServiceError(f"{place} sent more than {limit // 2**20} MiB. Check its base URL.")
        try:
            if not content:
                raise ValueError("an empty reply")
            check(content)
        except ValueError as error:
            raise _PassingError(f"{place} sent {error}. Try again later.") from None
        return Reply(content, response.headers)


def _without_secrets(url: str) -> str:
    return url.partition("?")[0].partition("://")[2].rpartition("@")[2] or url


def _as_long_as_asked(state: tenacity.RetryCallState) -> float:
    return getattr(state.outcome and state.outcome.exception(), "retry_after", 0)


def _check_status(place: str, response: "requests.Response") -> None:
    status = response.status_code
    answer = f"{place} answered {status} {responses.get(status, 'Error')}."
    if status in _PASSING_STATUSES:
        asked = response.headers.get("Retry-After", "")
        raise _PassingError(f"{answer} Try again later.", float(asked) if asked.isdecimal() else 0)
    if status == 404:
        raise NotFoundError(f"{answer} Check what was asked for.")
    if status != 200:
        raise ServiceError(f"{answer} Check its base URL and your access.")


def _download(
    pool: "requests.Session", url: str, query: Mapping[str, str] | None, timeout: float, limit: int
) -> tuple["requests.Response", bytes]:
    deadline, content = time.monotonic() + timeout, bytearray()
    headers = {"User-Agent": f"heliaster/{__version__}"}
    with pool.get(url, params=query, headers=headers, timeout=timeout, stream=True) as response:
        for chunk in response.iter_content(2**16):
            content += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(content) > limit:
                break
    return response, bytes(content)


def _within(seconds: float, work: Callable[[], Result]) -> Result:
    """Give up on `work` in time. A socket's timeout covers neither a host's look-up nor a trickling reply."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # An executor's threads would hold up the program's exit.
    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)


def side_by_side(fetch: Callable[[Item], Result], items: Iterable[Item]) -> closing[Results[Result]]:
    """Give `fetch(item)` for each item, in order, over a polite number of connections. Leaving stops the rest."""
    return closing(in_threads(fetch, items, CONNECTIONS))
