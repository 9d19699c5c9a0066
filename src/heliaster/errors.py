"""What Heliaster raises and warns of on purpose. Each message is one line: the file, the cause and the remedy.

A message names an argument as `until=` or `series='nrt'`, and the command line shows that as its option.
"""

import sys
import warnings
from collections.abc import Sequence
from types import FrameType


class HeliasterError(Exception):
    """The base of every error that a user can put right."""


class InputError(HeliasterError, ValueError):
    """A file, table or setting cannot be used as given."""


class CellError(InputError):
    """Some cells of a table cannot be read. `rows` are their rows, counted from 0."""

    rows: Sequence[int] = ()


class OutputError(HeliasterError):
    """A result cannot be written where it was asked for."""


class ServiceError(HeliasterError):
    """An archive could not be reached, or did not answer with data."""


class MissingExtraError(HeliasterError, ImportError):
    """An optional dependency is not installed."""


class HeliasterWarning(UserWarning):
    """The base of every caveat about a result."""


class DataWarning(HeliasterWarning):
    """Part of an input was skipped, filled in or read on an assumption."""


class StaleDataWarning(HeliasterWarning):
    """The data is old, or an archive failed and something else stood in."""


class SimulatedDataWarning(HeliasterWarning):
    """The data is simulated, so its scores say nothing of real skill."""


class LeakageWarning(HeliasterWarning):
    """A score will look too good, because the method has seen or can guess the answers."""


def warn(message: str, category: type[HeliasterWarning] = DataWarning) -> None:
    """Warn from the line of the user's own code that led here."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("heliaster."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def refuse_without_effect(because: str, **arguments: object) -> None:
    """Raise an error for the first of `arguments` that was given, since it would have no effect."""
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise InputError(f"`{name}=` has no effect, because {because}. Leave it out.")
