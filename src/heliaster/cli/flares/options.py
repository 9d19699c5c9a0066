"""The options that flare commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from heliaster.cli.settings import parse_settings
from heliaster.errors import InputError

SHARP = typer.Option(help="SHARP records: CSV, Parquet, a JSOC reply or a folder. May be repeated.")
EVENTS = typer.Option(help="A flare list: NGDC, SWPC, HEK, CSV or a folder. May be repeated.")
SUMMARIES = typer.Option(
    help="SWPC's region summaries: SRS files, a folder, JSON or a table. May be repeated."
)

Sharp = Annotated[list[Path], SHARP]
Events = Annotated[list[Path], EVENTS]
Series = Annotated[str | None, typer.Option(help="nrt or definitive, for records that do not say.")]
Harps = Annotated[Path | None, typer.Option(help="JSOC's HARP-to-NOAA file, for records with no NOAA_ARS.")]
Images = Annotated[
    list[Path] | None,
    typer.Option(
        help="Images of regions, such as magnetograms: FITS, JPEG or PNG in a folder or zip, or an index table. "
        "May be repeated."
    ),
]
Scale = Annotated[str, typer.Option(help="Judge classes on today's scale (modern), or as listed.")]
Reprocessed = Annotated[
    bool, typer.Option("--reprocessed", help="The list's classes before 2020 are already on today's scale.")
]
Covers = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FROM/TO[/CLASS]",
        help="The flare list is complete for these times, and from this class up: 2024-01-01/2024-12-31/M1. "
        "Write summaries:FROM/TO for the summaries. May be repeated.",
    ),
]
FlareClass = Annotated[
    str, typer.Option("--class", help="Forecast this class or stronger, from C1 to X10: M, M5.")
]
Horizon = Annotated[int, typer.Option(help="Forecast this many hours ahead.")]
Summaries = Annotated[list[Path] | None, SUMMARIES]
Classes = Annotated[
    list[str] | None,
    typer.Option("--class", help="This class or stronger, from C1 to X10: M5. May be repeated."),
]
Horizons = Annotated[list[int] | None, typer.Option(help="This many hours ahead. May be repeated.")]
Label = Annotated[
    str | None, typer.Option(help="The column of the table's own labels, in place of --events.")
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="region|harp",
        help="Forecast each NOAA region, or each whole HARP. With --summaries, regions.",
    ),
]
Without = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GROUP",
        help="Leave out a group of features (keywords, spots, history, position, columns) or one keyword. "
        "May be repeated.",
    ),
]
Keywords = Annotated[
    str | None, typer.Option(help="The keywords or other numeric columns to use, with commas between.")
]


def method_settings(
    keywords: str | None, assignments: list[str] | None, without: list[str] | None = None
) -> dict[str, Any]:
    """Turn --keywords, --set and --without into a method's settings."""
    from heliaster.flares.features.columns import parse_keywords

    settings = parse_settings(assignments)
    if given := {"keywords", "targets"} & set(settings):
        raise InputError(
            f"--set {min(given)}: that has its own options. Use --keywords, --class and --horizon."
        )
    if without:
        settings["without"] = without
    return settings | ({} if keywords is None else {"keywords": parse_keywords(keywords)})


Timeout = Annotated[
    float | None, typer.Option(min=0.1, max=3600, help="Seconds to wait for an archive's first answer: 7.")
]
