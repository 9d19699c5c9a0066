"""Keep a closed pipe or a full disk under stdout from ending a command before its files are written."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from heliaster.errors import OutputError


class _Guarded:
    """A stream that notes its first failure, and from then on writes to nowhere."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self.stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self.stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.failure = self.failure or error
            # Python would fail again on what is still buffered when it exits.
            with open(os.devnull, "w") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.stream.fileno())


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Let the block finish whatever becomes of stdout and stderr, then report a stdout that could not be written.

    A reader that has seen enough, as `head` has, is no failure.
    """
    usual = sys.stdout, sys.stderr
    out, errors = map(_Guarded, usual)
    sys.stdout, sys.stderr = out, errors
    try:
        yield
    except SystemExit as stop:  # Typer ends every command this way
        out.flush()
        if not (stop.code or out.failure is None or isinstance(out.failure, BrokenPipeError)):
            raise OutputError(f"stdout cannot be written ({out.failure.strerror}). Use `out=`.") from None
        raise
    finally:
        sys.stdout, sys.stderr = usual
