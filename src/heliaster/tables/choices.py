"""The user's options for reading tables: `columns=`, `timezone=` and `time_format=`.

A column's role is the standard name of the quantity that it holds, such as "noaa_ar" or "start".
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from heliaster.core.progress import input_notes
from heliaster.errors import InputError

PerFile: TypeAlias = str | Mapping[str, str] | None
"""An option's value for all input files, or a mapping from files to values: {"my_flares.csv": "Asia/Tokyo"}."""


@dataclass
class Choices:
    """The user's `columns=`, `timezone=` and `time_format=`, bundled as one argument that the readers pass on.

    One object serves all the inputs of a call. It records which options took effect, so that an option that fits
    none of the inputs can be reported as an error.

    Attributes
    ----------
    used
        A pair for each option that took effect: ("columns", role), ("timezone", file) or ("time_format", file).
    declared_zones
        For each file that was read in a `timezone=` given for all files, the different zone that the file's header
        declares, or "" if there is no such conflict.
    notes_given
        The notes that were already logged, so that a folder of similar files is described only once.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: PerFile = None
    time_format: PerFile = None
    used: set[tuple[str, str]] = field(default_factory=set)
    declared_zones: dict[str, str] = field(default_factory=dict)
    notes_given: set[str] = field(default_factory=set)

    def zone_for(self, file: str, declared: str, *, fixed: bool) -> str | None:
        """Return the time zone that the user gave for `file`, or None if no zone of the user's applies.

        `declared` is the zone in the column's header, or "". `fixed` is true if the file's format defines the zone, as
        JSOC's T_REC does. A fixed zone is overridden only by a zone that the user gave for that particular file.
        """
        meant_for, zone = self._stated("timezone", file)
        if zone is None or (fixed and not meant_for):
            return None
        self.used.add(("timezone", meant_for))
        if not meant_for:
            conflicting = "" if declared.upper() == zone.upper() else declared
            self.declared_zones[file] = conflicting or self.declared_zones.get(file, "")
        self.note(file, f"the times were read in the zone {zone}, and converted to UTC")
        return zone

    def time_format_for(self, file: str) -> str | None:
        """Return the `time_format=` that the user gave for `file`, or None."""
        return self._stated("time_format", file)[1]

    def note_time_format_used(self, file: str) -> None:
        """Record that some times of `file` fit the user's format."""
        self.used.add(("time_format", self._stated("time_format", file)[0]))

    def note(self, file: str, what: str, *, routine: bool = False) -> None:
        """Log a note on how `file` was read, unless the same note was logged for another file.

        The command line prints a `routine` note only with --verbose.
        """
        if what not in self.notes_given:
            self.notes_given.add(what)
            input_notes.log(logging.DEBUG if routine else logging.INFO, f"{file}: {what}.")

    def refuse_unused(self) -> None:
        """Raise an `InputError` for an option that had no effect, or for a zone that contradicts only some headers."""
        for role, name in self.columns.items():
            if ("columns", role) not in self.used:
                raise InputError(
                    f"{choice(role, repr(name))} fits no input: either no input needs a column for {role}, or that "
                    "input has no column of this name. Check the spelling of both names."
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
                f"{file}: its header says {zone}, so the time zone that you gave may be meant for another input. "
                "Name the file that your zone is for, with `timezone={FILE: ZONE}`."
            )

    def _stated(self, option: str, file: str) -> tuple[str, str | None]:
        """Return the key and the value of `option` that apply to `file`. The key "" means a value for all files."""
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
"""A mapping from Heliaster's standard names to the user's column names, such as {"noaa_ar": "AR number"}.

A column may also be given by its number, counted from 1. The name "" says that the table has no such column.
"""

ColumnChoices: TypeAlias = ColumnNames | Choices
"""The type of a reader's `columns=`: the user's `ColumnNames`, or the `Choices` of a caller with several inputs."""

_WHY_NO_EFFECT = {
    "timezone": (
        "has times of day without a zone. Leave the option out. To override the zone that an archive's format "
        "defines, such as the TAI of T_REC, name the file: `timezone={FILE: ZONE}`."
    ),
    "time_format": "has times that are written in that format. Correct the format, or leave the option out.",
}


@contextmanager
def reading_choices(
    columns: ColumnChoices = None, timezone: PerFile = None, time_format: PerFile = None
) -> Iterator[Choices]:
    """Yield the user's reading options as one `Choices`, and afterwards refuse any option that had no effect.

    A function with several inputs passes its `Choices` to each reader as `columns=`. The readers then leave the check
    to that function, because an option need only fit one of the inputs.
    """
    if isinstance(columns, Choices):
        yield columns
        return
    choices = Choices({role: str(name) for role, name in (columns or {}).items()}, timezone, time_format)
    yield choices
    choices.refuse_unused()


def choice(role: str, name: str = "NAME") -> str:
    """Return the text of the `columns=` argument that assigns the column `name` to `role`, for use in a message."""
    return f"`columns={{{role!r}: {name}}}`"
