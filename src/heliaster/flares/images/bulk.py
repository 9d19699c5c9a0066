"""Read many image files in parallel, and warn of each file that cannot be read."""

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
"""The result of reading one item, and a message for each of the item's files that could not be read."""

# Reading fewer FITS files than this takes less time than starting worker processes.
_FEWEST_FILES_FOR_PROCESSES = 250
_ITEMS_PER_TASK = 8


def read_each(
    read: Callable[[Item], Outcome[Result]], items: Sequence[Item], description: str, fits_files: int
) -> Iterator[Result]:
    """Call `read` on each item in parallel, warn of the files that it skipped, and yield its results in order.

    `description` labels the progress bar, and `fits_files` is the number of FITS files in all the items. Many FITS
    files are read in processes, because CFITSIO holds the GIL. Pillow releases the GIL, so pictures use threads.
    """
    read_in_parallel = _in_processes if fits_files >= _FEWEST_FILES_FOR_PROCESSES else _in_threads
    for result, problems in track(read_in_parallel(read, items), description, len(items)):
        for problem in problems:
            warn(f"A file is left out. {problem}")
        yield result


def _in_threads(read: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    with _without_size_warnings():
        yield from in_threads(read, items, cores() if len(items) > 1 else 1)


def _in_processes(read: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    portions = (items[start : start + _ITEMS_PER_TASK] for start in range(0, len(items), _ITEMS_PER_TASK))
    return chain.from_iterable(in_processes(partial(_read_portion, read), portions, usual_jobs()))


def _read_portion(read: Callable[[Item], Result], portion: Sequence[Item]) -> list[Result]:
    with _without_size_warnings():
        return list(map(read, portion))


@contextmanager
def _without_size_warnings() -> Iterator[None]:
    """Silence Pillow's warnings of huge pictures, in all threads. Heliaster refuses such pictures itself."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")
        yield
