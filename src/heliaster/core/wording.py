"""Format counts and lists for use in English sentences."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Return a count followed by its noun, which gets a plural s unless the count is 1.

    >>> counted(1, "day"), counted(1200, "day")
    ('1 day', '1,200 days')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str]) -> str:
    """Join names with commas and a last "and".

    >>> listed(["C", "M", "X"]), listed(["C"]), listed([])
    ('C, M and X', 'C', '')
    """
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"
