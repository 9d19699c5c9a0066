"""The limit on the memory that the solvers' matrices may take."""

from functools import cache

import psutil

from heliaster.errors import InputError
from heliaster.kernel_ridge.solvers.triangle import PANEL_WIDTH


def bytes_allowed(memory_limit: float | None) -> float:
    """Check `memory_limit` and return it in bytes. None means half of the machine's memory.

    The default ignores how much memory is free, so that the same fit always takes the same solver.
    """
    if memory_limit is None:
        return _machine_bytes() / 2
    if isinstance(memory_limit, str) or not memory_limit >= 1e6:
        raise InputError(
            f"`memory_limit=` must be a size in bytes of 1e6 or more, such as 4e9, not {memory_limit!r}."
        )
    return memory_limit


def has_room(n_rows: int, triangles: float, limit: float) -> bool:
    """Tell whether this many float64 triangles of the kernel matrix, of 4 n^2 bytes each, fit in `limit` bytes."""
    return triangles * _triangle_bytes(n_rows) <= limit


def require_room(n_rows: int, triangles: float, limit: float, remedy: str) -> None:
    """Raise an `InputError` that ends with the sentence `remedy`, unless the triangles fit in `limit` bytes."""
    if not has_room(n_rows, triangles, limit):
        needed = triangles * _triangle_bytes(n_rows)
        raise InputError(
            f"The kernel matrices of {n_rows:,} rows need {needed / 1e6:,.0f} MB, "
            f"over the limit of {limit / 1e6:,.0f} MB. {remedy}"
        )


def _triangle_bytes(n_rows: int) -> int:
    return 4 * n_rows * (n_rows + min(n_rows, PANEL_WIDTH))


@cache
def _machine_bytes() -> int:
    return psutil.virtual_memory().total
