"""What the user states about their tables: which column plays a role, and how times are written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from heliaster.errors import InputError

PerFile: TypeAlias = str | Mapping[str, str] | None
"""One value for every input, or a value for each of some files, such as {"my_flares.csv": "Asia/Tokyo"}."""


@dataclass
class Choices:
    """The user's `columns=`, `timezone=` and `time_format=`, as one argument that every reader passes on.

    One object serves all the inputs of a call. It records what took effect, so that the rest can be refused.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    timezone: PerFile = None
    time_format: PerFile = None
    used: set[tuple[str, str]] = field(default_factory=set)
    notes_given: set[str] = field(default_factory=set)

    def value_for(self, option: str, file: str) -> str | None:
        """Return the "timezone" or "time_format" that holds for `file`, and record that it was used."""
        for wanted_file, value in self._by_file(option).items():
            if not wanted_file or Path(wanted_file).resolve() == Path(file).resolve():
                self.used.add((option, wanted_file))
                return value
        return None

    def refuse_unused(self) -> None:
        """Raise an error for the first choice that had no effect on any input."""
        for role, name in self.columns.items():
            if ("columns", role) not in self.used:
                raise InputError(
                    f"{choice(role, repr(name))} fits no input: none has both the role {role} and such a column."
                )
        for option, lack in _NO_EFFECT.items():
            for file, value in self._by_file(option).items():
                if (option, file) not in self.used:
                    where = f"no input called {file}" if file else "no input"
                    raise InputError(
                        f"`{option}={value}` has no effect, because {where} {lack}. Leave it out."
                    )

    def _by_file(self, option: str) -> dict[str, str]:
        """Return an option's value for each file. The key "", which comes last, stands for all other files."""
        stated = getattr(self, option) or {}
        by_file = {"": stated} if isinstance(stated, str) else stated
        return {str(file): by_file[file] for file in sorted(by_file, key=str, reverse=True)}


ColumnNames: TypeAlias = Mapping[str, str] | None
"""The user's own column for each role, such as {"noaa_ar": "AR number"}. "" says that a role has none.

In a text table with no header, a column is given by its number, from 1.
"""

ColumnChoices: TypeAlias = ColumnNames | Choices
"""The same, or the `Choices` of a caller that reads several inputs."""

_NO_EFFECT = {
    "timezone": "has clock times whose zone is left open by their cells and by their archive's layout",
    "time_format": "has times that are written in that way",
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
    """Spell a choice of column for a message."""
    return f"`columns={{{role!r}: {name}}}`"
