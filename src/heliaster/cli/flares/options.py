"""The options that flare commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from heliaster.errors import InputError

SHARP = typer.Option(help="SHARP records: CSV, Parquet, a JSOC reply or a folder. May be repeated.")
EVENTS = typer.Option(help="A flare list: NGDC, SWPC, HEK, CSV or a folder. May be repeated.")

Sharp = Annotated[list[Path], SHARP]
Events = Annotated[list[Path], EVENTS]
Series = Annotated[str | None, typer.Option(help="nrt or definitive, for records that do not say.")]
Harps = Annotated[Path | None, typer.Option(help="JSOC's HARP-to-NOAA file, for records with no NOAA_ARS.")]
Images = Annotated[
    list[Path] | None,
    typer.Option(
        help="Magnetograms: FITS, JPEG or PNG in a folder or zip, or an index table. May be repeated."
    ),
]
Scale = Annotated[str, typer.Option(help="Judge classes on today's scale (modern), or as listed.")]
Reprocessed = Annotated[
    bool, typer.Option("--reprocessed", help="The list's classes before 2020 are already on today's scale.")
]
FlareClass = Annotated[str, typer.Option("--class", help="Forecast this class or stronger: C, M or X.")]
Horizon = Annotated[int, typer.Option(help="Forecast this many hours ahead.")]
Keywords = Annotated[str | None, typer.Option(help="The keywords to use, with commas between.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A setting of the method. May be repeated."),
]


def method_settings(keywords: str | None, assignments: list[str] | None) -> dict[str, Any]:
    """Turn --keywords and --set into a method's settings."""
    settings: dict[str, Any] = {} if keywords is None else {"keywords": keywords.replace(",", " ").split()}
    for assignment in assignments or []:
        name, _, value = assignment.partition("=")
        if name.strip() in ("keywords", "targets"):
            raise InputError(
                f"--set {assignment}: that is no number. Use --keywords, or set targets in Python."
            )
        try:
            settings[name.strip().replace("-", "_")] = json.loads(value.lower())
        except json.JSONDecodeError as error:
            raise InputError(
                f"--set {assignment}: give a name and a number, true or false: epochs=10."
            ) from error
    return settings
