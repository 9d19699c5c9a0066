"""A few requests at once."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from multiprocessing.pool import ThreadPool
from typing import TypeVar

CONNECTIONS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def side_by_side(fetch: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Iterator[Result]]:
    """Give `fetch(item)` for each item, in order, over a polite number of connections. Leaving stops the rest."""
    # Unlike an executor, this pool lets an error or Ctrl-C end the run without waiting for slow replies.
    with ThreadPool(CONNECTIONS) as pool:
        yield pool.imap(fetch, items)
