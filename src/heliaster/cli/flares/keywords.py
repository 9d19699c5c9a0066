"""`heliaster flares keywords`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.output import Out, check_outputs, save, show


def keywords(
    files: Annotated[list[Path], typer.Argument(help="hmi.sharp_cea_720s FITS files, folders or zip files.")],
    potential: Annotated[
        str,
        typer.Option(help="The potential field: jsoc, as forecasters are trained on, or physical."),
    ] = "jsoc",
    out: Out = None,
) -> None:
    """Compute SHARP keywords from vector magnetograms."""
    from heliaster.flares.images.locations import FITS_SUFFIXES
    from heliaster.flares.images.measure import measure_keywords

    check_outputs([out], files, FITS_SUFFIXES)
    table = measure_keywords(files, potential)
    if out is None:
        show(table.loc[:, :"SHRGT45"])
    else:
        save(table, out)
