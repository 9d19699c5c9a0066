"""Read many images on all cores, and report those that are damaged."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TypeAlias, TypeVar

from heliaster.core.parallel import cores, in_processes, in_threads, usual_jobs
from heliaster.core.progress import track
from heliaster.errors import warn

Item = TypeVar("Item")
Result = TypeVar("Result")
Outcome: TypeAlias = tuple[Result, list[str]]
"""What could be read, and a message for each file that could not."""

_WORTH_PROCESSES = 250  # fewer FITS files are read before processes have made up for their start
_PORTION = 8


def read_each(
    read: Callable[[Item], Outcome[Result]], items: Sequence[Item], description: str, fits_files: int
) -> Iterator[Result]:
    """Yield what `read` gives for each item, in order. `fits_files` says how many of those the items hold.

    Pillow lets other threads run while it decodes, but CFITSIO does not.
    """
    spread = _in_processes if fits_files >= _WORTH_PROCESSES else _in_threads
    for result, problems in track(spread(read, items), description, len(items)):
        for problem in problems:
            warn(f"Skipped {problem}")
        yield result


def _in_threads(read: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    with _without_size_warnings():
        yield from in_threads(read, items, cores() if len(items) > 1 else 1)


def _in_processes(read: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    portions = (items[start : start + _PORTION] for start in range(0, len(items), _PORTION))
    return chain.from_iterable(in_processes(partial(_read_portion, read), portions, usual_jobs()))


def _read_portion(read: Callable[[Item], Result], portion: Sequence[Item]) -> list[Result]:
    with _without_size_warnings():
        return list(map(read, portion))


@contextmanager
def _without_size_warnings() -> Iterator[None]:
    """A picture past our own limit is refused anyway. The filter holds for all of a process's threads."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield
