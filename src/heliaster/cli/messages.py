"""Show the library's progress, warnings and notes on stderr, worded for the command line."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from heliaster.core.progress import input_notes
from heliaster.errors import HeliasterWarning

_OPTIONS = {
    "wavelength_range": "range",
    "start": "from",
    "forecasters": "forecaster",
    "end": "to",
    "flare_class": "class",
    "horizon_h": "horizon",
    "columns": "column",
    "targets": "target",
}
"""The library's arguments whose command-line option has another name."""


@dataclass
class _Transcript:
    """The messages that the running command has gathered, each once and in order.

    Attributes
    ----------
    warnings : each warning, and whether it has been printed. A warning waits for the command's next output, so
        that a command that fails prints only its error.
    notes : each note on how an input was read, with its logging level.
    verbose : whether notes of the level DEBUG are printed too.
    """

    warnings: dict[str, bool] = field(default_factory=dict)
    notes: dict[str, int] = field(default_factory=dict)
    verbose: bool = False


_transcript = _Transcript()


def set_verbose(verbose: bool) -> None:
    """Choose whether the running command also prints the routine notes on its inputs."""
    _transcript.verbose = verbose


def is_verbose() -> bool:
    """Tell whether the running command was given `--verbose`."""
    return _transcript.verbose


def said_so_far() -> tuple[list[str], list[str]]:
    """Return the command's warnings and all its notes on the inputs, for a report to repeat."""
    return list(map(in_options, _transcript.warnings)), list(map(in_options, _transcript.notes))


def say(message: str) -> None:
    """Print a message on stderr, after any warnings that are waiting."""
    show_caveats()
    print(in_options(message), file=sys.stderr)


def show_caveats() -> None:
    """Print the warnings that have not been printed yet."""
    for warning, printed in list(_transcript.warnings.items()):
        if not printed:
            _transcript.warnings[warning] = True
            print(in_options(warning), file=sys.stderr)


def in_options(message: str) -> str:
    """Replace the Python arguments that a message names by the matching command-line options.

    >>> in_options("Add `series='nrt'`, `offline=True` or an earlier `start=`.")
    'Add --series nrt, --offline or an earlier --from.'
    """
    message = re.sub(r"`columns=\{'?(\w+)'?: (.*?)\}`", r"--column \1=\2", message)
    message = message.replace("`timezone={FILE: ZONE}`", "--timezone FILE=ZONE")
    message = message.replace("`measure_survey`", "--parts FOLDER")
    return re.sub(r"`([a-z_]+)=([^`]*)`", _as_option, message)


def _as_option(argument: re.Match[str]) -> str:
    name = argument[1]
    value = argument[2].strip("'\"")
    option = "--" + _OPTIONS.get(name, name).replace("_", "-")
    return option if value in ("", "True") else f"{option} {value}"


class _LogPrinter(logging.Handler):
    """Prints the library's progress at once, and keeps its notes on the inputs for the end."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == input_notes.name:
            _transcript.notes.setdefault(record.getMessage(), record.levelno)
        elif record.levelno >= _lowest_printed_level():
            say(record.getMessage())


def _lowest_printed_level() -> int:
    return logging.DEBUG if _transcript.verbose else logging.INFO


def _show_notes() -> None:
    for note, level in _transcript.notes.items():
        if level >= _lowest_printed_level():
            say(note)


@contextmanager
def library_messages() -> Iterator[None]:
    """Print progress as it comes, and print the notes on the inputs once the command has succeeded."""
    log = logging.getLogger("heliaster")
    printer = _LogPrinter()
    earlier_level = log.level
    show_other_warning = warnings.showwarning

    def keep_warning(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, HeliasterWarning):
            _transcript.warnings.setdefault(str(message), False)
        else:
            show_other_warning(message, category, *place, **more)

    log.addHandler(printer)
    log.setLevel(logging.DEBUG)
    try:
        with warnings.catch_warnings(action="always", category=HeliasterWarning):
            warnings.showwarning = keep_warning
            yield
    except SystemExit as stop:  # Typer ends every command this way
        if not stop.code:
            show_caveats()
            _show_notes()
        raise
    finally:
        _transcript.warnings.clear()
        _transcript.notes.clear()
        set_verbose(False)
        log.setLevel(earlier_level)
        log.removeHandler(printer)
