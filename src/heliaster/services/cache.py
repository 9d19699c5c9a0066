"""The download cache, which keeps the last valid copy of each file that an archive updates regularly."""

import hashlib
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path, PurePosixPath

from heliaster.core.files import write_bytes
from heliaster.errors import OutputError, ServiceError
from heliaster.services.checks import passes
from heliaster.services.session import Check, NoAnswerError, Session
from heliaster.services.settings import Archive, cache_folder

_temporary_cache_lock = threading.Lock()


@dataclass(frozen=True)
class Download:
    """A downloaded file in the cache, with its origin and age.

    Attributes
    ----------
    path
        The path of the cached file.
    archive
        The name of the archive that the file came from.
    fetched
        When the file was downloaded, in UTC.
    problem
        Why a newer copy could not be downloaded. It is empty if this copy is up to date.
    """

    path: Path
    archive: str
    fetched: datetime
    problem: str = ""


def now() -> datetime:
    """Return the current time in UTC, with no time zone attached."""
    return _utc(time.time())


def modified(path: Path) -> datetime:
    """Return when a file was written, in UTC with no zone attached."""
    return _utc(path.stat().st_mtime)


def _utc(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None)


def cached(
    session: Session,
    archive: Archive,
    path: str,
    check: Check,
    keep: timedelta,
    rest: timedelta | None = None,
) -> Download:
    """Return an archive's file from the cache, and download it first if the cached copy is older than `keep`.

    If the download fails, an older copy is returned, with the reason in `Download.problem`. With no copy at all,
    the `ServiceError` is raised. Several runs may share the cache, because each file is written atomically.

    Parameters
    ----------
    path
        The file's address, relative to the archive's base URL.
    check
        A function that raises ValueError for content that is not the expected data.
    rest
        For an archive that blocks clients that retry. The archive is then asked only once, and after a bad reply
        it is not asked again for this long.
    """
    file_name = PurePosixPath(path.partition("?")[0]).name
    name = f"{copy_folder(archive, path)}/{file_name}"
    file = stored(name, check)
    problem = ""
    if file is None or not _is_recent(file, keep):
        try:
            if rest:
                content = _fetch_sparingly(session, archive, path, check, rest)
            else:
                content = session.get(archive, path, check).content
            file = store(name, content)
        except ServiceError as error:
            if file is None:
                raise
            problem = str(error)
    return Download(file, archive.name, modified(file), problem)


def copy_folder(archive: Archive, request: str) -> str:
    """Return the name of the cache's subfolder for one request to an archive.

    The name depends on the base URL, so that files from a mirror are never taken for those of the real archive.
    """
    return f"{archive.name.lower()}/{digest(archive.url + request)}"


def digest(text: str) -> str:
    """Return a hash of `text` with 12 hexadecimal digits, for use in a file name."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def stored(name: str, check: Check) -> Path | None:
    """Return the path of the cached file called `name`, or None if the file is missing or fails `check`."""
    has_temporary_cache = _temporary_directory.cache_info().currsize > 0
    folders = [_temporary_cache()] if has_temporary_cache else []
    found = [folder / name for folder in (*folders, cache_folder()) if passes(check, folder / name)]
    return max(found, key=modified, default=None)


def store(name: str, content: bytes) -> Path:
    """Save a file in the cache and return its path. If the cache cannot be written, a temporary folder is used."""
    file = cache_folder() / name
    try:
        write_bytes(file, content)
    except OutputError:
        file = _temporary_cache() / name
        write_bytes(file, content)
    return file


def forget(folder: str, unused_for: timedelta) -> None:
    """Delete the files in a subfolder of the cache that were last written more than `unused_for` ago."""
    with suppress(OSError):
        for file in (cache_folder() / folder).iterdir():
            if now() - modified(file) > unused_for:
                file.unlink()


def _is_recent(file: Path, age: timedelta) -> bool:
    # A file from the future was written by a wrong clock.
    return abs(now() - modified(file)) < age


def _fetch_sparingly(session: Session, archive: Archive, path: str, check: Check, rest: timedelta) -> bytes:
    """Download a file in a single try, unless the archive sent a bad reply less than `rest` ago."""
    name = f"{copy_folder(archive, '')}/failure.txt"
    failure = stored(name, bytes.decode)
    if failure and _is_recent(failure, rest) and not session.offline:
        cause = failure.read_text(encoding="utf-8")
        next_try = modified(failure) + rest
        raise ServiceError(
            f"{cause} As its usage policy asks, {archive.name} is left alone until {next_try:%Y-%m-%dT%H:%M}Z."
        )
    try:
        return session.get(archive, path, check, once=True).content
    except NoAnswerError:
        # The fault may be our own network's, and the archive has refused nothing.
        raise
    except ServiceError as error:
        if not session.offline:
            store(name, str(error).encode())
        raise


def _temporary_cache() -> Path:
    """Return the folder that stands in for an unwritable cache. It is deleted when the program ends."""
    with _temporary_cache_lock:
        return Path(_temporary_directory(cache_folder()).name)


@cache
def _temporary_directory(cache: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="heliaster-")
