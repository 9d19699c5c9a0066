"""Protect the site's folder: never overwrite a user's file, and replace the outlook's files together."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from heliaster.errors import OutputError

PAGE, SUMMARY = "index.html", "outlook.json"

# An outlook.json with no list of files comes from a release that did not write these files.
_LATER_FILES = {
    "example.html",
    "feed.xml",
    "daily.csv",
    "bulletin.txt",
    "flare_days.csv",
    *(f"scoreboard_day{day}.xml" for day in (1, 2, 3)),
}


def state_name(kind: str) -> str:
    """Return the name of the hidden file that stores the notices of one `kind` of run, such as "live"."""
    return f".notices-{kind}.json"


def is_live_site(folder: Path) -> bool:
    """Tell whether a live run has written to the folder."""
    if os.path.lexists(folder / state_name("live")):
        return True
    # A site that was copied without its hidden files still has its summary.
    try:
        return bool(json.loads((folder / SUMMARY).read_bytes())["kind"] == "live")
    except (OSError, ValueError, LookupError, TypeError):
        return False


def check_folder(folder: Path, names: Sequence[str]) -> None:
    """Raise an OutputError if a file with one of these `names` exists in `folder` and no outlook wrote it.

    The last run's outlook.json lists the files that the outlook wrote.
    """
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        # Earlier releases listed no files.
        listed = summary.get("files", set(names) - _LATER_FILES) if "written_by" in summary else ()
        own = [name for name in names if name in listed]
    except (OSError, ValueError, TypeError, AttributeError):
        # If outlook.json is lost or damaged, a file of saved notices shows that an outlook wrote this folder.
        own = list(names) if any(folder.glob(state_name("*"))) else []
    for name in names:
        if name not in own and os.path.lexists(folder / name):
            raise OutputError(
                f"{folder / name}: no outlook wrote this file, so it will not be overwritten. "
                "Move the file, or choose another folder."
            )


@contextmanager
def replacing_set(folder: Path, obsolete: Iterable[str]) -> Iterator[Callable[[str], Path]]:
    """Replace several files in `folder` together, once all their new versions have been written.

    The context gives a function that turns a file's name into a temporary path to write to. When the
    context ends without an error, the temporary files are moved into place, and each `obsolete` name that
    was not rewritten is deleted. The caller must hold the folder's lock.
    """
    drafts = folder / ".heliaster-drafts"
    names = []

    def draft(name: str) -> Path:
        names.append(name)
        (folder / name).parent.mkdir(exist_ok=True)
        if (folder / name).is_dir():
            raise OutputError(
                f"{folder / name}: this is a folder, not an ordinary file. Move the folder away."
            )
        return drafts / name

    def move() -> None:
        for name in set(obsolete) - set(names):
            (folder / name).unlink(missing_ok=True)
        # outlook.json goes first, because it lists the outlook's files. The page goes last, so that its links work.
        for name in sorted(names, key=lambda name: (name != SUMMARY, name == PAGE)):
            if (drafts / name).exists():
                (drafts / name).replace(folder / name)

    try:
        yield draft
        try:
            move()
        finally:
            # If Ctrl-C or SIGTERM interrupts the first call, this call moves the remaining files.
            move()
    except OutputError as error:
        # The user knows a file by its own name, not its draft's.
        raise OutputError(str(error).replace(str(drafts), str(folder))) from error
    except OSError as error:
        raise OutputError(
            f"{folder}: this folder cannot be written ({error.strerror}). Choose another folder."
        ) from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
