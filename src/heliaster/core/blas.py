"""Limit the threads of BLAS, the library that computes NumPy's matrix products."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Do matrix products on one thread, inside a `with` block or a decorated function.

    BLAS's threads wait for each other at every product. Small products gain little from them, and on a machine that
    is busy with other work, thousands of such waits make the work tens of times slower.
    """
    with _blas().limit(limits=1):
        yield


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
