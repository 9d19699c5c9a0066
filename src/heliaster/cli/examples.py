"""`heliaster examples`."""

from pathlib import Path
from typing import Annotated

import typer


def examples(folder: Annotated[Path, typer.Argument(help="Where to write them.")]) -> None:
    """Write small inputs for every command."""
