"""A folder that one run fills, so that a killed run can be taken up again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from heliaster.core.files import PathLike
from heliaster.errors import OutputError

_DRAFT = f".{'[0-9a-f]' * 32}.part"


@contextmanager
def claimed(folder: PathLike, *subfolders: str, wait: float = 0) -> Iterator[Path]:
    """Keep other runs out of `folder`, and remove the drafts that a killed one left in `subfolders`.

    A run that is there already has `wait` seconds to end.
    """
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".heliaster.lock").acquire(wait)
    except Timeout:
        raise OutputError(f"{folder}: another run is writing here. Wait for it to end.") from None
    except OSError as error:
        raise OutputError(f"{folder}: cannot be written ({error.strerror}). Choose another place.") from error
    with lock:
        for subfolder in subfolders:
            for draft in (folder / subfolder).rglob(_DRAFT):
                draft.unlink()
        yield folder
