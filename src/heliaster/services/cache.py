"""The last good copy of each file that an archive keeps up to date."""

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

_spare_lock = threading.Lock()


@dataclass(frozen=True)
class Download:
    """A file in the cache.

    Attributes
    ----------
    archive : the name of the archive that it came from.
    fetched : when it came, in UTC.
    problem : why a newer copy could not be had. Empty if this one is current.
    """

    path: Path
    archive: str
    fetched: datetime
    problem: str = ""


def now() -> datetime:
    """Return the UTC time, with no zone attached."""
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
    """Return a copy no older than `keep` or, if the archive fails, an older one that says why.

    Two runs at once are safe, because a copy only ever appears whole, by renaming.

    Parameters
    ----------
    rest : for an archive that blocks those who insist. It gets one try, and after a bad answer none for this long.
    """
    name = f"{copy_folder(archive, path)}/{PurePosixPath(path.partition('?')[0]).name}"
    file, problem = stored(name, check), ""
    if not (file and _is_recent(file, keep)):
        try:
            content = (
                _spared(session, archive, path, check, rest) if rest else session.get(archive, path, check)[0]
            )
            file = store(name, content)
        except ServiceError as error:
            if not file:
                raise
            problem = str(error)
    return Download(file, archive.name, modified(file), problem)


def copy_folder(archive: Archive, request: str) -> str:
    """Name a folder within the cache. Copies from a mirror never stand in for the real archive's."""
    return f"{archive.name.lower()}/{digest(archive.url + request)}"


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def stored(name: str, check: Check) -> Path | None:
    """Return the file of that name in the cache, unless there is none or it is damaged."""
    folders = [_spare_folder()] if _spare.cache_info().currsize else []
    found = [folder / name for folder in (*folders, cache_folder()) if passes(check, folder / name)]
    return max(found, key=modified, default=None)


def store(name: str, content: bytes) -> Path:
    """Put a file in the cache or, if that cannot be written, in a folder that lasts as long as the program."""
    try:
        write_bytes(file := cache_folder() / name, content)
    except OutputError:
        write_bytes(file := _spare_folder() / name, content)
    return file


def forget(folder: str, unused_for: timedelta) -> None:
    """Remove the files of a folder within the cache that have not been renewed lately."""
    with suppress(OSError):
        for file in (cache_folder() / folder).iterdir():
            if now() - modified(file) > unused_for:
                file.unlink()


def _is_recent(file: Path, age: timedelta) -> bool:
    # A file from the future was written by a wrong clock.
    return abs(now() - modified(file)) < age


def _spared(session: Session, archive: Archive, path: str, check: Check, rest: timedelta) -> bytes:
    name = f"{copy_folder(archive, '')}/failure.txt"
    failure = stored(name, bytes.decode)
    if failure and _is_recent(failure, rest) and not session.offline:
        cause = failure.read_text(encoding="utf-8")
        raise ServiceError(f"{cause} It is left alone until {modified(failure) + rest:%Y-%m-%dT%H:%M}Z.")
    try:
        return session.get(archive, path, check, once=True).content
    except NoAnswerError:
        # The fault may be our own network's, and the archive has refused nothing.
        raise
    except ServiceError as error:
        if not session.offline:
            store(name, str(error).encode())
        raise


def _spare_folder() -> Path:
    with _spare_lock:
        return Path(_spare(cache_folder()).name)


@cache
def _spare(cache: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="heliaster-")
