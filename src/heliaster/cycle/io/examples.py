"""A small input to try the cycle commands on."""

import shlex
from pathlib import Path

from heliaster.core.files import read_text, write_text
from heliaster.cycle.io.bundled import MONTHLY_FILE


def write_examples(folder: Path) -> list[str]:
    """Copy the bundled monthly means, with their credit, and return command lines that read them."""
    path = folder / "cycle" / "sunspots.csv"
    write_text(path, read_text(MONTHLY_FILE))
    record = shlex.quote(str(path))
    return [
        f"heliaster cycle forecast --sunspots {record} --as-of 2019-12",
        f"heliaster cycle hindcast --sunspots {record} --from 2020-01 --every 3",
    ]
