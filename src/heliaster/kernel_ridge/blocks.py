"""Helpers that process a large array in blocks, on as many threads as BLAS is allowed to use."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from heliaster.core.blas import blas_threads, one_blas_thread
from heliaster.core.parallel import in_threads

Array: TypeAlias = NDArray[Any]
Block = TypeVar("Block")
Result = TypeVar("Result")


def as_dense(matrix: Any) -> Array:
    """Return a SciPy sparse matrix as a NumPy array, and a NumPy array as it is."""
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def slices(length: int, step: int) -> list[slice]:
    """Cut range(length) into consecutive slices of `step` items. The last slice may be shorter."""
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def row_blocks(n_rows: int, n_centres: int) -> list[slice]:
    """Cut the rows into blocks, so that the kernel matrix of a block and the centres takes a few megabytes."""
    return slices(n_rows, max(256, 2**19 // n_centres))


def map_blocks(work: Callable[[Block], Result], blocks: Sequence[Block], threaded: bool) -> Iterator[Result]:
    """Yield work(block) for each block in order, using several threads if `threaded` is true.

    BLAS's own threads would share only the matrix products. These threads also share the kernel's exponentials.
    """
    threads = blas_threads() if threaded and len(blocks) > 2 else 1
    if threads == 1:
        yield from map(work, blocks)
        return
    with one_blas_thread():  # BLAS's other threads would busy-wait on the cores that these threads need.
        yield from in_threads(work, blocks, threads)
