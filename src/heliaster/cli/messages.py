"""The library's log, as the command line shows it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from heliaster.cli.output import say
from heliaster.progress import input_notes


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.held: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        tell = self.held.append if record.name == input_notes.name else say
        tell(record.getMessage())


@contextmanager
def library_messages() -> Iterator[None]:
    """Print messages on stderr as they come, and the notes on inputs once the command has succeeded."""
    log, messages = logging.getLogger("heliaster"), _Messages()
    log.addHandler(messages)
    log.setLevel(logging.INFO)
    try:
        yield
    except SystemExit as stop:  # Typer ends every command this way
        if not stop.code:
            for note in dict.fromkeys(messages.held):
                say(note)
        raise
    finally:
        log.removeHandler(messages)
