"""The options that flare commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from heliaster.cli.settings import parse_settings
from heliaster.errors import InputError

REPEAT = "You may repeat this option."

SHARP = typer.Option(
    metavar="PATH",
    help="SHARP records, which are JSOC's magnetic field parameters for each active region patch (HARP). Give a CSV "
    f"or Parquet file, a JSON reply from JSOC, or a folder. {REPEAT}",
)
EVENTS = typer.Option(
    metavar="PATH",
    help=f"A list of GOES X-ray flares. Give a file from SWPC, NGDC or HEK, your own table, or a folder. {REPEAT}",
)
SUMMARIES = typer.Option(
    metavar="PATH",
    help="SWPC's daily Solar Region Summaries, which describe each sunspot group. Give an SRS text file, SWPC's "
    f"JSON feed, a table, or a folder. {REPEAT}",
)

Sharp = Annotated[list[Path], SHARP]
Events = Annotated[list[Path], EVENTS]
Summaries = Annotated[list[Path] | None, SUMMARIES]
Series = Annotated[
    str | None,
    typer.Option(
        metavar="nrt|definitive",
        help="The SHARP series that the records come from, if the files do not say: nrt (near-real-time) or "
        "definitive.",
    ),
]
Harps = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="JSOC's table of the NOAA regions in each HARP. It is needed if the SHARP records have no column "
        "NOAA_ARS.",
    ),
]
Images = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH",
        help="Images of the regions, such as magnetograms. Give a folder or zip file of FITS, JPEG or PNG images, "
        f"or a table that lists the images. {REPEAT}",
    ),
]
Scale = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The GOES scale on which flare classes are judged. With modern, classes from before 2020 are converted "
        "to today's scale. With listed, they are taken as the flare list gives them.",
    ),
]
Reprocessed = Annotated[
    bool,
    typer.Option(
        "--reprocessed",
        help="State that the flare list's classes from before 2020 are already on today's GOES scale, so that they "
        "are not converted.",
    ),
]
Covers = Annotated[
    list[str] | None,
    typer.Option(
        metavar="FROM/TO[/CLASS]",
        help="State the period in which the flare list is complete and, if you wish, the weakest class that it lists "
        f"in full, as in 2024-01-01/2024-12-31/M1. For the region summaries, write summaries:FROM/TO. {REPEAT}",
    ),
]
FlareClass = Annotated[
    str,
    typer.Option(
        "--class",
        metavar="CLASS",
        help="Predict flares of this class or stronger, from C1 to X10, such as M or M5.",
    ),
]
Classes = Annotated[
    list[str] | None,
    typer.Option(
        "--class",
        metavar="CLASS",
        help=f"Forecast flares of this class or stronger, from C1 to X10, such as M or M5. {REPEAT}",
    ),
]
Horizons = Annotated[
    list[int] | None,
    typer.Option(
        metavar="HOURS", help=f"Forecast flares that start within this many hours of the issue time. {REPEAT}"
    ),
]
Label = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="The column of the SHARP table that says whether a flare followed each record. Use it in place of "
        "--events.",
    ),
]
By = Annotated[
    str | None,
    typer.Option(
        metavar="region|harp",
        help="Forecast for each NOAA region, or for each HARP, which may contain several regions. With --summaries, "
        "the default is region.",
    ),
]
Without = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GROUP",
        help="Leave out one SHARP keyword, or one group of features: keywords, spots, history (earlier flares), "
        f"position, or columns (your own). {REPEAT}",
    ),
]
Keywords = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        help="The SHARP keywords, or other columns of numbers, to use. Separate the names with commas.",
    ),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        min=0.1,
        max=3600,
        metavar="SECONDS",
        help="How many seconds to wait for an archive's first answer. The default is 7.",
    ),
]


def method_settings(
    keywords: str | None, assignments: list[str] | None, without: list[str] | None = None
) -> dict[str, Any]:
    """Turn --keywords, --set and --without into a method's settings."""
    from heliaster.flares.features.columns import parse_keywords

    settings = parse_settings(assignments)
    if given := {"keywords", "targets"} & set(settings):
        raise InputError(
            f"--set cannot change {min(given)}, because that setting has its own options. Use --keywords, --class "
            "and --horizon."
        )
    if without:
        settings["without"] = without
    if keywords is not None:
        settings["keywords"] = parse_keywords(keywords)
    return settings
