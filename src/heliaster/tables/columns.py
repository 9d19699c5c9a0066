"""Which column plays which role: by its name, or by the user's choice."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.errors import InputError, warn
from heliaster.tables.choices import Choices, choice
from heliaster.tables.zones import header_zone, without_zone

Columns: TypeAlias = Mapping[str, Sequence[str]]
"""The standard name of each column that a reader knows, with its other names in order of preference."""


def tell_taken(name: str, taken: Mapping[str, str], choices: Choices, *, by_values: bool = False) -> None:
    """Say which header was taken for each role. Of a folder of like files, only the first is spoken of."""
    text = ", ".join(f"{header!r} for {role}" for role, header in taken.items())
    if not taken or text in choices.notes_given:
        return
    choices.notes_given.add(text)
    if by_values:
        warn(f"{name}: took {text}, by its values. If that is wrong, give {choice(next(iter(taken)))}.")
    else:
        input_notes.info(f"{name}: took {text}.")


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """Reduce a name to what is compared: no case, spacing, punctuation or bracketed unit."""
    return re.sub(r"\s+[(\[].*[)\]]\s*$|[\W_]", "", name).casefold()


@lru_cache(maxsize=4096)
def loose_key(name: str) -> str:
    """Also leave out a time zone, and brackets that touch the name, as in flux(Mx)."""
    return key(without_zone(re.sub(r"(?<=\w)[(\[\uff08].*[)\]\uff09]\s*$", "", name))) or key(name)


def known_keys(columns: Columns, choices: Choices) -> set[str]:
    """Return the keys of all the names that a reader or the user has given."""
    chosen = [name for name in choices.columns.values() if not name.isdecimal()]
    names = [*columns, *(name for others in columns.values() for name in others), *chosen]
    return set(map(key, names)) - {""}


def numbered_labels(width: int, choices: Choices) -> list[str] | None:
    """Return `width` labels, with each role that was chosen by number in its place. None if none was."""
    roles = {int(name): role for role, name in choices.columns.items() if name.isdecimal()}
    choices.used.update(("columns", role) for number, role in roles.items() if 0 < number <= width)
    return [roles.get(number, f"column {number}") for number in range(1, width + 1)] if roles else None


def chosen_places(labels: list[str], columns: Columns, choices: Choices) -> dict[str, int | None]:
    """Return the place of the user's column for each role that they chose, None if it is to have none."""
    places = dict[str, int | None]()
    roles = {key(name): role for role, others in columns.items() for name in others}
    roles |= {key(role): role for role in columns}
    for asked, name in choices.columns.items():
        found = [place for place, label in enumerate(labels) if label == name.strip()]
        found += [place for place, label in enumerate(labels) if key(label) == key(name) != ""]
        if key(asked) in roles and (found if name else asked in columns):
            places[roles[key(asked)]] = found[0] if name else None
            choices.used.add(("columns", asked))
    return places


def named_place(name: str, frame: pd.DataFrame, free: dict[int, str], names: Sequence[str]) -> int | None:
    """Return the place of the first of `names` among the `free` labels of `frame`, whose file is `name`."""
    present = {*map(key, free.values()), *map(loose_key, free.values())}
    for wanted in names:
        for reduce in (key, loose_key) if key(wanted) in present else ():
            if found := {place: label for place, label in free.items() if reduce(label) == key(wanted)}:
                return _one_of(name, frame, found, wanted)
    return None


def _one_of(name: str, frame: pd.DataFrame, labels: dict[int, str], called: str) -> int:
    first, *others = labels
    zones = {place: header_zone(label) for place, label in labels.items()}
    if len(set(zones.values())) == len(zones):  # one time on several clocks
        return max(zones, key=lambda place: (zones[place].upper() == "UTC", bool(zones[place])))
    if any(not frame.iloc[:, place].equals(frame.iloc[:, first]) for place in others):
        remedy = "Choose with `columns={ROLE: NAME}`." if len(set(labels.values())) > 1 else "Remove one."
        raise InputError(f"{name}: two different columns are called {called}. {remedy}")
    return first
