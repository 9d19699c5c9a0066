"""Limit the threads of BLAS, the library that computes NumPy's and SciPy's matrix products."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# The limit holds for the whole process. The first block to start sets it, and the last block to end lifts it.
_lock = threading.Lock()
_limit = ExitStack()
_open_blocks = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Do matrix products on one thread, inside a `with` block or a decorated function.

    BLAS's threads wait for each other at every product. Small products gain little from them, and on a machine that
    is busy with other work, thousands of such waits make the work tens of times slower.
    """
    global _open_blocks
    with _lock:
        if _open_blocks == 0:
            _limit.enter_context(_libraries().limit(limits=1))
        _open_blocks += 1
    try:
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            if _open_blocks == 0:
                _limit.close()


def blas_threads() -> int:
    """Return the number of threads that a matrix product may use at present."""
    return min((library["num_threads"] for library in _libraries().info()), default=1)


def _libraries() -> ThreadpoolController:
    """Return the controller of the BLAS libraries that are loaded. SciPy loads a second one when it is imported."""
    return _find_libraries(with_scipy="scipy.linalg" in sys.modules)


@cache
def _find_libraries(with_scipy: bool) -> ThreadpoolController:
    """Search for the BLAS libraries, which takes milliseconds. `with_scipy` only keeps two results in the cache."""
    return ThreadpoolController().select(user_api="blas")
