"""Protect commands from a failing stdout, so that a closed pipe or a full disk does not cost their output files."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from heliaster.errors import OutputError


class _GuardedStream:
    """A wrapper of stdout or stderr that records the first error in writing, and then discards all further text."""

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
    """Let the `with` block finish even if stdout or stderr cannot be written, and afterwards report a failed stdout.

    A closed pipe is not reported, because a program such as `head` closes the pipe on purpose.
    """
    original_streams = sys.stdout, sys.stderr
    out, errors = map(_GuardedStream, original_streams)
    sys.stdout, sys.stderr = out, errors
    try:
        yield
    except SystemExit as stop:  # Typer ends every command this way
        out.flush()
        if stop.code or out.failure is None or isinstance(out.failure, BrokenPipeError):
            raise
        raise OutputError(
            f"stdout cannot be written ({out.failure.strerror}). Write the result to a file with `out=`."
        ) from None
    finally:
        sys.stdout, sys.stderr = original_streams
