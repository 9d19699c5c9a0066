"""The options that most commands share, and the functions that check, write and print their results."""

import re
import sys
from collections.abc import Iterable, Mapping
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
    """Return the path of an output table. An unknown extension is refused here, before any work is done."""
    if path is not None:
        from heliaster.tables import check_format

        check_format(path)
    return path


Out = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Write the result to this file. Its extension sets the format: .csv, .parquet, .json, .ecsv, .fits "
        "or .vot.",
        callback=known_format,
    ),
]
Report = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write a report with charts to this HTML file.")
]
Offline = Annotated[
    bool,
    typer.Option(
        "--offline", help="Do not contact the archives. Use only local files and data in the cache."
    ),
]
Column = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ROLE=NAME",
        help="Say which column of your table holds a quantity. For example, noaa_ar=AR reads the NOAA region numbers "
        "from the column AR. You may repeat this option.",
    ),
]
Timezone = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[FILE=]ZONE",
        help="The time zone of the times in your tables, such as Asia/Tokyo or UTC+8. Write FILE=ZONE to set it for "
        "one file. Times that you give in other options are still read as UTC.",
    ),
]
TimeFormat = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[FILE=]FORMAT",
        help="The format of the dates in your tables: strptime codes such as %d/%m/%Y, or one of mjd, jd, excel and "
        "unix. Write FILE=FORMAT to set it for one file.",
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Run the work on the Dask cluster whose scheduler has this address."
    ),
]


def chosen_columns(assignments: list[str] | None) -> dict[str, str]:
    """Turn each --column ROLE=NAME into an entry of the library's argument `columns=`."""
    columns = {}
    for assignment in assignments or []:
        role, equals_sign, name = assignment.partition("=")
        if not (role and equals_sign):
            raise InputError(
                f"--column {assignment} is not of the form ROLE=NAME. Give the standard name of a quantity and the "
                "name of your column, as in noaa_ar=AR."
            )
        columns[role.strip()] = name
    return columns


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
    """Map the file of each FILE=VALUE to its value. A value with no file applies to all files, and has the key ""."""
    values: dict[str, str] = {}
    for assignment in assignments:
        file, _, value = assignment.rpartition("=")
        if not value or values.setdefault(file, value) != value:
            raise InputError(
                f"{option} {assignment} has no value, or contradicts an earlier {option}. Give one value for all "
                "files, or one FILE=VALUE for each file."
            )
    return values


def check_outputs(
    outputs: Iterable[Path | None],
    inputs: Iterable[Path | None],
    suffixes: tuple[str, ...] = TABLE_AND_IMAGE_SUFFIXES,
) -> None:
    """Refuse output paths that cannot be written, or that would overwrite an input or another output.

    Commands call this function before they start work. In an input folder, each file whose name ends in one of
    the `suffixes` counts as an input.
    """
    input_paths = list(filter(None, inputs))
    paths_in_use = {path.resolve() for path in input_paths}
    for path in filter(None, outputs):
        target = writable(path)
        if target in paths_in_use or _is_an_input(target, input_paths, suffixes):
            raise OutputError(f"{path}: this command already reads or writes that file. Choose another name.")
        paths_in_use.add(target)


def _is_an_input(target: Path, inputs: list[Path], suffixes: tuple[str, ...]) -> bool:
    """Tell whether `target` is an input file under another path, such as a link, or lies in an input folder."""
    if not target.exists():
        return False
    for path in inputs:
        if path.is_file() and target.samefile(path):
            return True
        if path.is_dir() and target.name.lower().endswith(suffixes):
            candidates = map(Path, walk(path, (target.suffix.lower(),)))
            if any(file.exists() and target.samefile(file) for file in candidates):
                return True
    return False


def save(frame: "pd.DataFrame", out: Path) -> None:
    """Write a table to the file `out`, and tell the user how many rows were written."""
    from heliaster.tables import write_table

    write_table(frame, out)
    say(f"Wrote {len(frame):,} rows to {out}.")


def save_page(page: "Page", out: Path) -> None:
    """Write an HTML report to the file `out`. The report repeats the command's warnings and notes."""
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
        # A control character in a user's text could move the cursor or recolour the terminal.
        return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text))

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for name, dtype in frame.dtypes.items():
        is_numeric = is_numeric_dtype(dtype)
        table.add_column(plain(str(name)), justify="right" if is_numeric else "left", overflow="fold")
    for row in display_cells(frame.head(MAX_TERMINAL_ROWS), formats):
        table.add_row(*map(plain, row))
    # A pipe has no width, and wrapped rows would defeat grep.
    console = Console(width=None if sys.stdout.isatty() else 1000)
    show_caveats()
    if title:
        console.print(Text(title), style="bold")
    console.print(table)
    if len(frame) > MAX_TERMINAL_ROWS:
        say(
            f"Showing {MAX_TERMINAL_ROWS} of {len(frame):,} rows. Add --out FILE to write all the rows to a file."
        )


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
