"""The options and printing that commands share."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from heliaster.cli.messages import said_so_far, say, show_caveats
from heliaster.core.files import TABLE_SUFFIXES, walk, writable
from heliaster.errors import InputError, OutputError

if TYPE_CHECKING:
    import pandas as pd

    from heliaster.reports.page import Page

MAX_TERMINAL_ROWS = 200
TABLE_AND_IMAGE_SUFFIXES = (*TABLE_SUFFIXES, ".fits", ".fit", ".fts", ".dat", ".png", ".jpg", ".jpeg", ".zip")


def known_format(path: Path | None) -> Path | None:
    """Refuse an output table whose extension is unknown, before any work is done."""
    if path is not None:
        from heliaster.tables import check_format

        check_format(path)
    return path


Out = Annotated[
    Path | None,
    typer.Option(
        help="Write the table here: .csv, .parquet, .json, .ecsv, .fits or .vot.", callback=known_format
    ),
]
Report = Annotated[Path | None, typer.Option(help="Also write an HTML page here.")]
Offline = Annotated[bool, typer.Option("--offline", help="Use no network.")]
Column = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=NAME", help="Take a table's column NAME for ROLE, as in noaa_ar=AR. May be repeated."
    ),
]
Timezone = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[FILE=]ZONE",
        help="The zone of the times in your tables, such as Asia/Tokyo or UTC+8. Other options stay in UTC.",
    ),
]
TimeFormat = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[FILE=]FORMAT",
        help="How your tables write their times: codes such as %d/%m/%Y, or mjd, jd, excel or unix.",
    ),
]
Scheduler = Annotated[str | None, typer.Option(help="Run on the Dask cluster at this address.")]


def chosen_columns(assignments: list[str] | None) -> dict[str, str]:
    """Turn each --column ROLE=NAME into an entry of the library's `columns=`."""
    parts = [assignment.partition("=") for assignment in assignments or []]
    for role, equals, name in parts:
        if not (role and equals):
            raise InputError(f"--column {role}{equals}{name}: give a role and a column, as in noaa_ar=AR.")
    return {role.strip(): name for role, _, name in parts}


def reading_options(
    column: list[str] | None, timezone: list[str] | None, time_format: list[str] | None
) -> dict[str, Any]:
    """Turn --column, --timezone and --time-format into the library's arguments."""
    return {
        "columns": chosen_columns(column),
        "timezone": _by_file("--timezone", timezone or []),
        "time_format": _by_file("--time-format", time_format or []),
    }


def _by_file(option: str, assignments: list[str]) -> dict[str, str]:
    """Map the file of each FILE=VALUE to its value. A value alone is for all files, and gets the key ""."""
    values: dict[str, str] = {}
    for assignment in assignments:
        file, _, value = assignment.rpartition("=")
        if not value or values.setdefault(file, value) != value:
            raise InputError(f"{option} {assignment}: give one value, or one FILE=VALUE for each file.")
    return values


def check_outputs(
    outputs: Iterable[Path | None],
    inputs: Iterable[Path | None],
    suffixes: tuple[str, ...] = TABLE_AND_IMAGE_SUFFIXES,
) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would overwrite an input or each other.

    In an input folder, the files that end in one of `suffixes` are inputs.
    """
    given = list(filter(None, inputs))
    taken = {path.resolve() for path in given}
    for path in filter(None, outputs):
        target = writable(path)
        if target in taken or (target.exists() and any(map(target.samefile, _like(target, given, suffixes)))):
            raise OutputError(f"{path}: this command already reads or writes that file. Choose another name.")
        taken.add(target)


def _like(target: Path, inputs: list[Path], suffixes: tuple[str, ...]) -> Iterator[Path]:
    """Yield the input files that could be `target` under another path."""
    for path in inputs:
        if path.is_file():
            yield path
        elif path.is_dir() and target.name.lower().endswith(suffixes):
            yield from filter(Path.exists, map(Path, walk(path, (target.suffix.lower(),))))


def save(frame: "pd.DataFrame", out: Path) -> None:
    """Write a table and say so."""
    from heliaster.tables import write_table

    write_table(frame, out)
    say(f"Wrote {len(frame):,} rows to {out}.")


def save_page(page: "Page", out: Path) -> None:
    """Write a page with all that the command has warned of, and say so."""
    page.warn(*said_so_far())
    page.write(out)
    say(f"Wrote the page to {out}.")


def show(frame: "pd.DataFrame", title: str = "", formats: Mapping[str, str] | None = None) -> None:
    """Print a table on stdout. `formats` maps a column to a format specification such as ".0%"."""
    from pandas.api.types import is_numeric_dtype
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from heliaster.tables.display import display_cells

    def plain(text: str) -> Text:
        return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, dtype in frame.dtypes.items():
        table.add_column(
            plain(str(name)), justify="right" if is_numeric_dtype(dtype) else "left", overflow="fold"
        )
    for row in display_cells(frame.head(MAX_TERMINAL_ROWS), formats):
        table.add_row(*map(plain, row))
    # A pipe has no width, and wrapped rows would defeat grep.
    console = Console(width=None if sys.stdout.isatty() else 1000)
    show_caveats()
    if title:
        console.print(Text(title), style="bold")
    console.print(table)
    if len(frame) > MAX_TERMINAL_ROWS:
        say(f"Showing {MAX_TERMINAL_ROWS} of {len(frame):,} rows. Use --out for all of them.")


def explain_flags(shown: "pd.DataFrame", meanings: Mapping[str, str]) -> None:
    """Print the meaning of each flag in the column `flags` of a table that `show` has printed."""
    flags = " ".join(shown["flags"].head(MAX_TERMINAL_ROWS).dropna()).split()
    if not flags:
        return
    print("\nWhat the flags mean:")
    width = max(map(len, flags))
    for flag in dict.fromkeys(flags):
        meaning = meanings.get(
            flag, "The model's own method raised this flag. See that method's description."
        )
        print(f"  {flag:<{width}}  {meaning}")
