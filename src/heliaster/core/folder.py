"""Lock an output folder for one run, and clean up after an earlier run that was killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from heliaster.core.files import PathLike
from heliaster.errors import OutputError

_TEMPORARY_FILE = f".{'[0-9a-f]' * 32}.part"


@contextmanager
def claimed(folder: PathLike, *subfolders: str, wait: float = 0) -> Iterator[Path]:
    """Create `folder`, and lock it against other runs of Heliaster until the `with` block ends.

    The temporary files that a killed run left in the `subfolders` are removed. If another run holds the lock, this
    function waits up to `wait` seconds, and then raises an `OutputError`.
    """
    folder = Path(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".heliaster.lock").acquire(wait)
    except Timeout:
        raise OutputError(
            f"{folder}: another run is writing to this folder. Wait for that run to end, or choose another folder."
        ) from None
    except OSError as error:
        raise OutputError(
            f"{folder}: the folder cannot be written ({error.strerror}). Choose another place."
        ) from error
    with lock:
        for subfolder in subfolders:
            for draft in (folder / subfolder).rglob(_TEMPORARY_FILE):
                draft.unlink()
        yield folder
