"""Counts and lists as they stand in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Return a number with its noun.

    >>> counted(1, "day"), counted(1200, "day")
    ('1 day', '1,200 days')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str]) -> str:
    """Join names with commas and a last "and".

    >>> listed(["C", "M", "X"]), listed(["C"]), listed([])
    ('C, M and X', 'C', '')
    """
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
