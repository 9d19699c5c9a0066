"""`heliaster flares keywords`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import Out, check_outputs, save, show


def keywords(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE_OR_FOLDER",
            help="FITS files of JSOC's series hmi.sharp_cea_720s, or folders or zip files of them.",
        ),
    ],
    potential: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="How to compute the potential field for TOTPOT, MEANPOT and SHRGT45. With jsoc, it is computed as "
            "JSOC does, which is what flare models are trained on. With physical, Laplace's equation is solved.",
        ),
    ] = "jsoc",
    out: Out = None,
) -> None:
    """Compute SHARP keywords from vector magnetograms."""
    from heliaster.flares.data.keywords import KEYWORDS
    from heliaster.flares.images.locations import FITS_SUFFIXES
    from heliaster.flares.images.measure import measure_keywords

    check_outputs([out], files, FITS_SUFFIXES)
    table = measure_keywords(files, potential)
    if out is None:
        shown = table.loc[:, :"SHRGT45"]
        show(shown)
        say("\nWhat the keywords mean:")
        for name in shown.columns.intersection(list(KEYWORDS)):
            say(f"  {name:<8}  {KEYWORDS[name].meaning} ({KEYWORDS[name].unit})")
    else:
        save(table, out)
