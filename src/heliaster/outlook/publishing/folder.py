"""The folder that is served: whose files it holds, and how they change as a set."""

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from heliaster.errors import OutputError

PAGE, SUMMARY = "index.html", "outlook.json"

_LATER_FILES = {
    "example.html",
    "feed.xml",
    "daily.csv",
    "bulletin.txt",
    "flare_days.csv",
    *(f"scoreboard_day{day}.xml" for day in (1, 2, 3)),
}


def state_name(kind: str) -> str:
    """Return the name of the file that holds the notices of live, replayed or simulated runs."""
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
    """Refuse a folder in which any of `names` is a user's file. The last run's summary lists its own."""
    try:
        summary = json.loads((folder / SUMMARY).read_bytes())
        # Earlier releases listed no files.
        listed = summary.get("files", set(names) - _LATER_FILES) if "written_by" in summary else ()
        own = [name for name in names if name in listed]
    except (OSError, ValueError, TypeError, AttributeError):
        # With its summary lost, the notices show that the folder is an outlook's.
        own = list(names) if any(folder.glob(state_name("*"))) else []
    for name in names:
        if name not in own and os.path.lexists(folder / name):
            raise OutputError(
                f"{folder / name}: no outlook wrote this file, so it is left alone. Move it, or choose another folder."
            )


@contextmanager
def replacing_set(folder: Path, obsolete: Iterable[str]) -> Iterator[Callable[[str], Path]]:
    """Yield a function that gives a draft path for a name. Only once all are written do they replace anything.

    Those of the `obsolete` names that got no draft are removed. The caller keeps other runs out.
    """
    drafts, names = folder / ".heliaster-drafts", []

    def draft(name: str) -> Path:
        names.append(name)
        (folder / name).parent.mkdir(exist_ok=True)
        if (folder / name).is_dir():
            raise OutputError(f"{folder / name}: not an ordinary file. Move it away.")
        return drafts / name

    def move() -> None:
        for name in set(obsolete) - set(names):
            (folder / name).unlink(missing_ok=True)
        # The summary goes first, as it claims the others, and the page last, so whatever it links to is there.
        for name in sorted(names, key=lambda name: (name != SUMMARY, name == PAGE)):
            if (drafts / name).exists():
                (drafts / name).replace(folder / name)

    try:
        yield draft
        try:
            move()
        finally:
            # A signal among the renames must not leave half a set.
            move()
    except OutputError as error:
        # The user knows a file by its own name, not its draft's.
        raise OutputError(str(error).replace(str(drafts), str(folder))) from error
    except OSError as error:
        raise OutputError(f"{folder}: cannot be written ({error.strerror}). Choose another place.") from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
