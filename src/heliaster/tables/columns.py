"""Match the labels of a table to the roles that a reader knows. Only whole names are compared."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from heliaster.tables.choices import Choices
from heliaster.tables.zones import without_zone

Columns: TypeAlias = Mapping[str, Sequence[str]]
"""The standard name of each column that a reader knows, with its other names in order of preference."""

_TIME_PARTS = ("date", "year", "month", "day", "hour", "minute")
"""Roles that the user may choose in any table, because any time may be spread over such columns."""

_BRACKETED_UNIT = re.compile(r"(?P<name>.*?\S)\s*[(\[](?P<unit>.*)[)\]]\s*", re.DOTALL)


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """Reduce a name to its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache(maxsize=4096)
def loose_key(label: str) -> str:
    """Return the `key` of a label without its bracketed unit and its time zone."""
    parts = _BRACKETED_UNIT.fullmatch(unicodedata.normalize("NFKC", label))
    return key(without_zone(parts["name"] if parts else label)) or key(label)


def unit_of(label: str) -> str:
    """Return what stands in brackets after a name, such as "nm" for "wavelength (nm)", or else ""."""
    parts = _BRACKETED_UNIT.fullmatch(label)
    return parts["unit"].strip() if parts else ""


def places_called(name: str, labels: Mapping[int, str]) -> list[int]:
    """Return the places of the labels that are `name`, or else of those that are `name` with a unit or a zone."""
    exact = [place for place, label in labels.items() if key(label) == key(name) != ""]
    return exact or [place for place, label in labels.items() if loose_key(label) == key(name) != ""]


def match_columns(labels: Sequence[str], columns: Columns, choices: Choices) -> dict[str, int | None]:
    """Return the place among `labels` of each role that has a column, and None for one that is to have none.

    The user's choices come first, and may give one column to several roles. Of the remaining labels, each role
    then takes its standard name, and last the first of its other names.
    """
    places = chosen_places(labels, columns, choices)
    free = {place: label for place, label in enumerate(labels) if place not in places.values()}
    present = {*map(key, labels), *map(loose_key, labels)}
    standard_names = [(role, role) for role in columns]
    other_names = [(role, name) for role, names in columns.items() for name in names]
    for role, name in standard_names + other_names:
        if role not in places and key(name) in present and (found := places_called(name, free)):
            places[role] = found[0]
            del free[found[0]]
    return places


def chosen_places(labels: Sequence[str], columns: Columns, choices: Choices) -> dict[str, int | None]:
    """Return the place of each column that the user chose and that is among `labels`, and record its use."""
    places: dict[str, int | None] = {}
    for asked_role, name in choices.columns.items():
        role = _standard_role(asked_role, columns)
        place = _chosen_place(name.strip(), labels)
        if role and (place is not None or (not name and asked_role in columns)):
            places[role] = place
            choices.used.add(("columns", asked_role))
    return places


def _standard_role(asked_role: str, columns: Columns) -> str | None:
    """Return the role that the user means, who may give any of its names."""
    roles = {name: name for name in _TIME_PARTS}
    roles |= {key(name): role for role, names in columns.items() for name in names}
    roles |= {key(role): role for role in columns}
    return roles.get(key(asked_role))


def _chosen_place(name: str, labels: Sequence[str]) -> int | None:
    """Return the place of the label that is `name`, or else of the column with that number."""
    if name and name in labels:
        return labels.index(name)
    if name.isdecimal() and 0 < int(name) <= len(labels):
        return int(name) - 1
    return next(iter(places_called(name, dict(enumerate(labels)))), None)
