"""The library's log, warnings and errors, as the command line shows them on stderr."""

import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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
"""The arguments whose options have another name."""

_caveats: dict[str, None] = {}
"""Warnings wait here for the command's next output, so that a failure stays one line."""
_warnings: dict[str, None] = {}
_notes: dict[str, None] = {}
"""All of the command's warnings, and its notes on the inputs. A report repeats both."""


def said_so_far() -> tuple[list[str], list[str]]:
    """Return the command's warnings and its notes on the inputs, as the terminal words them."""
    return list(map(in_options, _warnings)), list(map(in_options, _notes))


def say(message: str) -> None:
    """Tell the user something, after any warnings that are waiting."""
    show_caveats()
    print(in_options(message), file=sys.stderr)


def show_caveats() -> None:
    """Print the warnings that are waiting."""
    for caveat in list(_caveats):
        del _caveats[caveat]
        print(in_options(caveat), file=sys.stderr)


def in_options(message: str) -> str:
    """Name options where the library names arguments.

    >>> in_options("Add `series='nrt'`, `offline=True` or an earlier `start=`.")
    'Add --series nrt, --offline or an earlier --from.'
    """

    def option(argument: re.Match[str]) -> str:
        name, value = argument[1], argument[2].strip("'\"")
        flag = "--" + _OPTIONS.get(name, name).replace("_", "-")
        return flag if value in ("", "True") else f"{flag} {value}"

    message = re.sub(r"`columns=\{'?(\w+)'?: (.*?)\}`", r"--column \1=\2", message)
    message = message.replace("`timezone={FILE: ZONE}`", "--timezone FILE=ZONE")
    return re.sub(r"`([a-z_]+)=([^`]*)`", option, message.replace("`measure_survey`", "--parts FOLDER"))


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell = _notes.setdefault if record.name == input_notes.name else say
        tell(record.getMessage())


@contextmanager
def library_messages() -> Iterator[None]:
    """Print progress as it comes, and the notes on inputs once the command has succeeded."""
    log, messages, usual = logging.getLogger("heliaster"), _Messages(), warnings.showwarning

    def hold(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if issubclass(category, HeliasterWarning):
            _caveats[str(message)] = _warnings[str(message)] = None
        else:
            usual(message, category, *place, **more)

    log.addHandler(messages)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="always", category=HeliasterWarning):
            warnings.showwarning = hold
            yield
    except SystemExit as stop:  # Typer ends every command this way
        if not stop.code:
            show_caveats()
            for note in _notes:
                say(note)
        raise
    finally:
        for kept in (_caveats, _warnings, _notes):
            kept.clear()
        log.removeHandler(messages)
