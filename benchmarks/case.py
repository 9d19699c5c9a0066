"""What a benchmark case is made of."""

import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TypeAlias

Job: TypeAlias = Callable[[], object]
"""The timed work. If it returns a dict, such as its error, that is printed. The key "seconds" replaces the
measured time, for a peer that is timed on a stated part of the work and scaled."""

Contender: TypeAlias = Callable[[Path, int], Job]
"""Takes the case's folder and size, does the untimed set-up and returns the job. It runs in its own process,
in an empty working folder."""


@dataclass(frozen=True)
class Case:
    """One piece of work, done by Heliaster and by its peers.

    Attributes
    ----------
    sizes : the amount of work, in `unit`, for "small", "usual" and "large".
    contenders : by name. If the case `has_peer`, ratios refer to the first.
    prepare : writes the inputs for a size into a folder, once and untimed.
    """

    name: str
    unit: str
    sizes: Mapping[str, int]
    contenders: Mapping[str, Contender]
    prepare: Callable[[Path, int], object] | None = None
    has_peer: bool = True


def command(*arguments: object) -> Job:
    """Return the job of running `heliaster` from a cold start."""
    line = [sys.executable, "-m", "heliaster", *map(str, arguments)]
    return lambda: subprocess.run(line, check=True, capture_output=True)


def preload(*modules: str) -> None:
    """Import what Heliaster imports only when it needs it, because the peers' imports are not timed either."""
    for module in modules:
        import_module(module)
