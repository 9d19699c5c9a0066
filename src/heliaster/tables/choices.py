"""What the user states about their tables: which column plays a role, and how times are written."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from heliaster.core.progress import input_notes
from heliaster.errors import InputError

PerFile: TypeAlias = str | Mapping[str, str] | None
"""One value for every input, or a value for each of some files, such as {"my_flares.csv": "Asia/Tokyo"}."""


@dataclass
class Choices:
    """The user's `columns=`, `timezone=` and `time_format=`, as one argument that every reader passes on.

    One object serves all the inputs of a call, and records what took effect so that the rest can be refused.

    Attributes
    ----------
    used : (option, role or file) for each choice that took effect.
    declared_zones : each file that was given the user's general zone, with any other zone that its header declares.
    notes_given : what the user has been told, so that a folder of like files is described once.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: PerFile = None
    time_format: PerFile = None
    used: set[tuple[str, str]] = field(default_factory=set)
    declared_zones: dict[str, str] = field(default_factory=dict)
    notes_given: set[str] = field(default_factory=set)

    def zone_for(self, file: str, declared: str, *, fixed: bool) -> str | None:
        """Return the user's zone for the times of `file`, whose header may have `declared` one.

        A zone that an archive's layout has `fixed` gives way only to a zone that was given for that very file.
        """
        meant_for, zone = self._stated("timezone", file)
        if zone is None or (fixed and not meant_for):
            return None
        self.used.add(("timezone", meant_for))
        if not meant_for:
            differing = "" if declared.upper() == zone.upper() else declared
            self.declared_zones[file] = differing or self.declared_zones.get(file, "")
        self.note(file, f"read its times as {zone}")
        return zone

    def time_format_for(self, file: str) -> str | None:
        """Return the user's format for the times of `file`."""
        return self._stated("time_format", file)[1]

    def note_time_format_used(self, file: str) -> None:
        """Record that some times of `file` fit the user's format."""
        self.used.add(("time_format", self._stated("time_format", file)[0]))

    def note(self, file: str, what: str, *, routine: bool = False) -> None:
        """Tell the user how `file` was read, unless the same was said of another file.

        The command line prints a `routine` note only with --verbose.
        """
        if what not in self.notes_given:
            self.notes_given.add(what)
            input_notes.log(logging.DEBUG if routine else logging.INFO, f"{file}: {what}.")

    def refuse_unused(self) -> None:
        """Raise an error for a choice that had no effect, or for a zone that was meant for only some inputs."""
        for role, name in self.columns.items():
            if ("columns", role) not in self.used:
                raise InputError(
                    f"{choice(role, repr(name))} fits no input: none has both the role {role} and such a column."
                )
        for option, cause in _WHY_NO_EFFECT.items():
            for file, value in self._by_file(option).items():
                if (option, file) not in self.used:
                    inputs = f"no input called {file}" if file else "no input"
                    raise InputError(f"`{option}={value}` has no effect, because {inputs} {cause}")
        overruled = {file: zone for file, zone in self.declared_zones.items() if zone}
        if overruled and len(overruled) < len(self.declared_zones):
            file, zone = overruled.popitem()
            raise InputError(
                f"{file}: its header says {zone}, so the zone that you gave may be meant for another input. Say "
                "which, with `timezone={FILE: ZONE}`."
            )

    def _stated(self, option: str, file: str) -> tuple[str, str | None]:
        """Return the file for which the option's value was given, "" if for all, and that value."""
        for meant_for, value in self._by_file(option).items():
            if not meant_for or Path(meant_for).resolve() == Path(file).resolve():
                return meant_for, value
        return "", None

    def _by_file(self, option: str) -> dict[str, str]:
        """Return an option's value for each file. The key "", which comes last, stands for all other files."""
        stated = getattr(self, option) or {}
        by_file = {"": stated} if isinstance(stated, str) else stated
        return {str(file): by_file[file] for file in sorted(by_file, key=str, reverse=True)}


ColumnNames: TypeAlias = Mapping[str, str] | None
"""The user's own column for each role, such as {"noaa_ar": "AR number"}. "" says that a role has none.

A column may also be given by its number, from 1.
"""

ColumnChoices: TypeAlias = ColumnNames | Choices
"""The same, or the `Choices` of a caller that reads several inputs."""

_WHY_NO_EFFECT = {
    "timezone": (
        "has times of day without a zone. Leave it out. To overrule an archive's own zone, such as the TAI of T_REC, "
        "name the file: `timezone={FILE: ZONE}`."
    ),
    "time_format": "has times that are written in that way. Correct it or leave it out.",
}


@contextmanager
def reading_choices(
    columns: ColumnChoices = None, timezone: PerFile = None, time_format: PerFile = None
) -> Iterator[Choices]:
    """Gather a call's arguments for its readers, and afterwards refuse any that had no effect.

    A function that reads several inputs passes its `Choices` to each reader as `columns=`. The check is then
    left to that function, because a choice need only fit one of the inputs.
    """
    if isinstance(columns, Choices):
        yield columns
        return
    choices = Choices({role: str(name) for role, name in (columns or {}).items()}, timezone, time_format)
    yield choices
    choices.refuse_unused()


def choice(role: str, name: str = "NAME") -> str:
    """Return the argument that chooses a column, as a message quotes it."""
    return f"`columns={{{role!r}: {name}}}`"
