"""HTTP requests to the archives, with a time limit, a size limit, retries and a check of each reply."""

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
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)

Item = TypeVar("Item")
Result = TypeVar("Result")
Check: TypeAlias = Callable[[bytes], object]
"""A function that checks the bytes of a reply.

It raises a ValueError if the reply is not the expected data, and the request is then tried again. It raises a
ServiceError for a refusal that another try would not change.
"""


class Reply(NamedTuple):
    """The body and the headers of an HTTP reply."""

    content: bytes
    headers: Mapping[str, str]


class NotFoundError(ServiceError):
    """An archive answered, but does not have the file that was requested."""


class NoAnswerError(ServiceError):
    """An archive sent no HTTP status, so the request may never have reached it."""


class _TransientError(ServiceError):
    """A failure that may be over at the next try. `retry_after` is the wait that the archive asked for, in seconds."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class _UnreachableError(_TransientError, NoAnswerError):
    """The archive could not be reached, or did not answer in time."""


@dataclass
class Session:
    """The time limits and retry rules for one run's requests to the archives.

    The defaults suit bulk downloads. Several threads may share one session.

    Attributes
    ----------
    offline
        If true, no request is made, and only files in the cache are used.
    timeout
        The time limit of one try, in seconds, from looking up the host to receiving the last byte.
    tries
        The largest number of tries for one request.
    retry_for
        The number of seconds after the first try beyond which no new try starts.
    backoff
        The pause before the second try, in seconds. The pause doubles before each later try.
    silences
        The number of unanswered requests in a row after which this session stops asking an archive.
    """

    offline: bool = False
    timeout: float = 180
    tries: int = 5
    retry_for: float = 600
    backoff: float = 1
    silences: int = 1
    _unanswered: dict[Archive, list[str]] = field(default_factory=dict, init=False, repr=False)
    _connections: threading.local = field(default_factory=threading.local, init=False, repr=False)

    @classmethod
    def quick(cls, offline: bool = False, timeout: float | None = None) -> Self:
        """Return a session with short time limits, for a forecast that someone is waiting for.

        Parameters
        ----------
        offline
            If true, no request is made, and only files in the cache are used.
        timeout
            The time limit of one try, in seconds. The default is 7.

        Examples
        --------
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
        """Download a file from an archive, and try again after a transient failure.

        Parameters
        ----------
        archive
            The archive to ask.
        path
            The file's address, relative to the archive's base URL.
        check
            A function that raises a ValueError if the reply's bytes are not the expected data.
        query
            The parameters of the URL. No error message quotes them, so they may hold an access token.
        once
            If true, the request is not tried again.

        Returns
        -------
        Reply
            The content and headers of the first reply that passed the check.

        Raises
        ------
        ServiceError
            If no try succeeded, or if the session is offline.
        """
        if self.offline:
            raise ServiceError(f"{archive.name} was not asked, because this run is offline.")
        unanswered = self._unanswered.setdefault(archive, [])
        earlier_failures = unanswered.copy()  # another thread may clear the list meanwhile
        if len(earlier_failures) >= self.silences:
            raise ServiceError(earlier_failures[-1])
        tries = 1 if once else self.tries
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TransientError),
            stop=tenacity.stop_after_attempt(tries) | tenacity.stop_before_delay(self.retry_for),
            wait=tenacity.wait_combine(tenacity.wait_exponential(self.backoff), _retry_after),
            reraise=True,
        )
        try:
            reply = retrying(self._request_once, archive, path, check, query)
        except _UnreachableError as error:
            # Later requests fail at once, so that a run waits only once for an archive that is down.
            unanswered.append(str(error))
            raise
        unanswered.clear()
        return reply

    def _request_once(
        self, archive: Archive, path: str, check: Check, query: Mapping[str, str] | None
    ) -> Reply:
        # These imports are slow, and an offline run does not need them.
        import requests
        from urllib3.exceptions import HTTPError

        if not hasattr(self._connections, "pool"):
            self._connections.pool = requests.Session()
        pool = self._connections.pool
        url = archive.url + path
        server = f"{archive.name} ({_without_secrets(url)})"
        limit = archive.max_reply_bytes
        try:
            response, content = _call_with_timeout(
                self.timeout, lambda: _download(pool, url, query, self.timeout, limit)
            )
        # The library's errors quote the query, which may hold a token, so they are not chained.
        except (TimeoutError, requests.Timeout):
            raise _UnreachableError(
                f"{server} did not answer within {self.timeout:g} s. Try again later."
            ) from None
        except requests.exceptions.SSLError:
            raise NoAnswerError(
                f"{server} failed the TLS check of its certificate. Check this computer's clock and its trusted "
                "certificates."
            ) from None
        except requests.ConnectionError:
            raise _UnreachableError(
                f"{server} could not be reached. Check the network, or try later."
            ) from None
        except requests.exceptions.ChunkedEncodingError:
            raise _TransientError(f"{server} broke off its reply. Try again later.") from None
        except (requests.RequestException, HTTPError) as error:
            raise ServiceError(
                f"The request to {server} failed ({type(error).__name__}). Check the address in {archive.url_variable}."
            ) from None
        _check_status(server, response)
        if len(content) > limit:
            raise ServiceError(
                f"{server} sent more than {limit // 2**20} MiB, which is too much to be the expected data. Check the "
                f"address in {archive.url_variable}."
            )
        try:
            if not content:
                raise ValueError("an empty reply")
            check(content)
        except ValueError as error:
            raise _TransientError(f"{server} sent {error}. Try again later.") from None
        return Reply(content, response.headers)


def _without_secrets(url: str) -> str:
    """Return the host and path of a URL, without the query, user name and password, for use in a message."""
    without_query = url.partition("?")[0]
    without_scheme = without_query.partition("://")[2]
    host_and_path = without_scheme.rpartition("@")[2]
    return host_and_path or url


def _retry_after(state: tenacity.RetryCallState) -> float:
    """Return the seconds that the archive asked us to wait, in the Retry-After header of its last reply."""
    return getattr(state.outcome and state.outcome.exception(), "retry_after", 0)


def _check_status(server: str, response: "requests.Response") -> None:
    status = response.status_code
    answer = f"{server} answered {status} {responses.get(status, 'Error')}."
    if status in _TRANSIENT_STATUSES:
        asked = response.headers.get("Retry-After", "")
        raise _TransientError(f"{answer} Try again later.", float(asked) if asked.isdecimal() else 0)
    if status == 404:
        raise NotFoundError(
            f"{answer} The archive has no such file, so check the date or identifier that you gave."
        )
    if status != 200:
        raise ServiceError(f"{answer} Check the archive's address, and that you have access to it.")


def _download(
    pool: "requests.Session", url: str, query: Mapping[str, str] | None, timeout: float, limit: int
) -> tuple["requests.Response", bytes]:
    """Return a response and its body. The download stops as soon as the body has more than `limit` bytes."""
    deadline = time.monotonic() + timeout
    content = bytearray()
    headers = {"User-Agent": f"heliaster/{__version__}"}
    with pool.get(url, params=query, headers=headers, timeout=timeout, stream=True) as response:
        for chunk in response.iter_content(2**16):
            content += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(content) > limit:
                break
    return response, bytes(content)


def _call_with_timeout(seconds: float, work: Callable[[], Result]) -> Result:
    """Return the result of `work()`, or raise a TimeoutError after `seconds`.

    A socket's own timeout is not enough: it covers neither the look-up of the host nor a reply that arrives slowly.
    """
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
    """Return a context manager that yields an iterator over `fetch(item)` for each item, in order.

    Four items are fetched at a time, to spare the archive. Leaving the `with` block cancels the remaining items.
    """
    return closing(in_threads(fetch, items, CONNECTIONS))
