"""The example input for the `heliaster cycle` commands."""

import shlex
from pathlib import Path

from heliaster.core.files import write_text
from heliaster.cycle.io.bundled import CREDIT, bundled_space_weather


def write_examples(folder: Path) -> list[str]:
    """Write the bundled monthly means to `folder`/cycle/sunspots.csv, and return example commands to try."""
    path = folder / "cycle" / "sunspots.csv"
    write_text(
        path, CREDIT + bundled_space_weather().monthly.to_csv(index_label="month", lineterminator="\n")
    )
    record = shlex.quote(str(path))
    return [
        f"heliaster cycle forecast --sunspots {record} --as-of 2019-12",
        f"heliaster cycle hindcast --sunspots {record} --from 2020-01 --every 3",
        "heliaster cycle daily --offline --as-of 2024-07-31",
    ]
