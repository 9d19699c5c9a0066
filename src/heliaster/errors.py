"""The exceptions and warnings that Heliaster raises.

Each message is one line, which names the file or value, the cause and the next step. A message names a Python
argument as `until=` or `series='nrt'`. The command line prints the matching option in its place, such as --until.
"""

import sys
import warnings
from collections.abc import Sequence
from types import FrameType


class HeliasterError(Exception):
    """The base class of Heliaster's errors. Catch this class to handle any problem that a user can put right."""


class InputError(HeliasterError, ValueError):
    """An input file, table or argument cannot be used as it was given."""


class CellError(InputError):
    """Some cells of an input table cannot be read as the number, time or code that their column should hold.

    Attributes
    ----------
    rows
        The data rows of the unreadable cells, counted from 0.
    """

    rows: Sequence[int] = ()


class OutputError(HeliasterError):
    """A result cannot be written to the file or folder that was asked for."""


class ServiceError(HeliasterError):
    """An online archive or a Dask cluster could not be reached, or did not send the expected data."""


class MissingExtraError(HeliasterError, ImportError):
    """A feature needs an optional package that is not installed. The message says how to install the package."""


class HeliasterWarning(UserWarning):
    """The base class of Heliaster's warnings. Each warning is a caveat about a result that was still produced."""


class DataWarning(HeliasterWarning):
    """Part of an input was skipped, was filled in, or was read under an assumption that the user should check."""


class StaleDataWarning(HeliasterWarning):
    """The newest data is old, or an archive failed and a cached copy or another source was used in its place."""


class SimulatedDataWarning(HeliasterWarning):
    """The input data is simulated, so scores on that data say nothing about the skill of real forecasts."""


class LeakageWarning(HeliasterWarning):
    """A score is likely to be too good, because the test cases overlap or closely resemble the training data."""


def warn(message: str, category: type[HeliasterWarning] = DataWarning) -> None:
    """Issue a warning that points at the line of the user's code which called Heliaster."""
    frame: FrameType | None = sys._getframe()
    stack_level = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("heliaster."):
        frame = frame.f_back
        stack_level += 1
    warnings.warn(message, category, stacklevel=stack_level)


def refuse_without_effect(because: str, **arguments: object) -> None:
    """Raise an `InputError` if the user gave any of the `arguments`, which would be ignored in this situation.

    An argument counts as given unless it is None or False. `because` is the reason, as a clause for the message.
    """
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise InputError(f"`{name}=` has no effect, because {because}. Leave it out.")
