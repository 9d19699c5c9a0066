"""Match a table's column headers to roles, which are the standard names of the quantities that a reader needs.

Names are compared whole, ignoring case, spaces and punctuation. Part of a name never matches.
"""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from heliaster.tables.choices import Choices
from heliaster.tables.zones import without_zone

Columns: TypeAlias = Mapping[str, Sequence[str]]
"""A mapping from the standard name of each column that a reader knows to its synonyms, in order of preference."""

_TIME_PARTS = ("date", "year", "month", "day", "hour", "minute")
"""Roles that the user may choose in any table, because any time may be spread over such columns."""

_BRACKETED_UNIT = re.compile(r"(?P<name>.*?\S)\s*[(\[](?P<unit>.*)[)\]]\s*", re.DOTALL)


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """Normalise a name for comparison: keep only its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache(maxsize=4096)
def loose_key(label: str) -> str:
    """Normalise a header as `key` does, after removing any unit in brackets and any time zone."""
    parts = _BRACKETED_UNIT.fullmatch(unicodedata.normalize("NFKC", label))
    return key(without_zone(parts["name"] if parts else label)) or key(label)


def unit_of(label: str) -> str:
    """Return what stands in brackets after a name, such as "nm" for "wavelength (nm)", or else ""."""
    parts = _BRACKETED_UNIT.fullmatch(label)
    return parts["unit"].strip() if parts else ""


def positions_named(name: str, labels: Mapping[int, str]) -> list[int]:
    """Return the positions of the headers that match `name` exactly, or else of those that add a unit or a zone."""
    exact = [position for position, label in labels.items() if key(label) == key(name) != ""]
    return exact or [position for position, label in labels.items() if loose_key(label) == key(name) != ""]


def match_columns(labels: Sequence[str], columns: Columns, choices: Choices) -> dict[str, int | None]:
    """Return the position among the headers `labels` of each role that has a column.

    A role for which the user said that there is no column maps to None. The user's choices come first, and may give
    one column to several roles. Each other role then takes a free column with its standard name, or else the free
    column with the first of its synonyms.
    """
    positions = chosen_positions(labels, columns, choices)
    free = {position: label for position, label in enumerate(labels) if position not in positions.values()}
    present = {*map(key, labels), *map(loose_key, labels)}
    standard_names = [(role, role) for role in columns]
    synonyms = [(role, name) for role, names in columns.items() for name in names]
    for role, name in standard_names + synonyms:
        if role in positions or key(name) not in present:
            continue
        if found := positions_named(name, free):
            positions[role] = found[0]
            del free[found[0]]
    return positions


def chosen_positions(labels: Sequence[str], columns: Columns, choices: Choices) -> dict[str, int | None]:
    """Return the position of each column that the user chose and this table has, and mark those choices as used."""
    positions: dict[str, int | None] = {}
    for asked_role, name in choices.columns.items():
        role = _standard_role(asked_role, columns)
        position = _chosen_position(name.strip(), labels)
        has_no_column = not name and asked_role in columns
        if role and (position is not None or has_no_column):
            positions[role] = position
            choices.used.add(("columns", asked_role))
    return positions


def _standard_role(asked_role: str, columns: Columns) -> str | None:
    """Return the standard name of the role that the user named, perhaps by a synonym, or None if it is unknown."""
    roles = {name: name for name in _TIME_PARTS}
    roles |= {key(name): role for role, names in columns.items() for name in names}
    roles |= {key(role): role for role in columns}
    return roles.get(key(asked_role))


def _chosen_position(name: str, labels: Sequence[str]) -> int | None:
    """Return the position of the column that the user gave by its header or by its number, or None."""
    if name and name in labels:
        return labels.index(name)
    if name.isdecimal() and 0 < int(name) <= len(labels):
        return int(name) - 1
    return next(iter(positions_named(name, dict(enumerate(labels)))), None)
