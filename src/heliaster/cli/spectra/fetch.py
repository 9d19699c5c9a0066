"""The command `heliaster spectra fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.errors import ServiceError


def fetch(
    targets: Annotated[
        list[str],
        typer.Argument(
            metavar="ID",
            help="The spectra to download: LAMOST obsids, SDSS ids of the form PLATE-MJD-FIBRE such as 266-51602-31, "
            "or catalogue files that list either kind of id.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER",
            help="The folder to save the spectra in. Spectra that are already there are not downloaded again.",
        ),
    ],
    release: Annotated[
        str, typer.Option(metavar="NAME", help="The LAMOST data release and version to download from.")
    ] = "dr10/v2.0",
) -> None:
    """Download spectra from the LAMOST or SDSS archive.

    If the LAMOST release needs a token, put your token in the environment variable HELIASTER_LAMOST_TOKEN.
    """
    from heliaster.spectra.fetch import fetch as download

    spectra = download(targets, out, release=release)
    failed = spectra[spectra["problem"] != ""]
    summary = f"The folder {out} holds {len(spectra) - len(failed):,} of {len(spectra):,} spectra that you asked for."
    if failed.empty:
        say(summary)
        return
    *others, last = (f"{row.id}: {row.problem}" for row in failed.itertuples())
    for line in others:
        say(line)
    raise ServiceError(f"{last} {summary}")
