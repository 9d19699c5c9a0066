"""The last good copy of each file that an archive keeps up to date."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath

from heliaster.core.files import write_bytes
from heliaster.errors import ServiceError
from heliaster.services.session import Check, Session
from heliaster.services.settings import Archive, cache_folder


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
    return datetime.now(UTC).replace(tzinfo=None)


def modified(path: Path) -> datetime:
    """Return when a file was written, in UTC with no zone attached."""
    return datetime.fromtimestamp(path.stat().st_mtime, UTC).replace(tzinfo=None)


def cached(session: Session, archive: Archive, path: str, check: Check, keep: timedelta) -> Download:
    """Return a copy no older than `keep` or, if the archive fails, an older one that says why.

    Two runs at once are safe, because a copy only ever appears whole, by renaming.
    """
    # Copies from a mirror or a test server never stand in for the real archive's.
    origin = hashlib.sha256((archive.url + path).encode()).hexdigest()[:12]
    file = cache_folder() / archive.name.lower() / origin / PurePosixPath(path).name
    problem = ""
    if not (file.is_file() and now() - modified(file) < keep):
        try:
            write_bytes(file, session.get(archive, path, check).content)
        except ServiceError as error:
            if not file.is_file():
                raise
            problem = str(error)
    return Download(file, archive.name, modified(file), problem)
