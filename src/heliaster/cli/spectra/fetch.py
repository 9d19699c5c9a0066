"""`heliaster spectra fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.errors import ServiceError


def fetch(
    targets: Annotated[
        list[str],
        typer.Argument(help="LAMOST obsids, SDSS ids such as 266-51602-31, or catalogues that list either."),
    ],
    out: Annotated[Path, typer.Option(help="The folder to fill. Running again takes up where it stopped.")],
    release: Annotated[str, typer.Option(help="LAMOST's data release.")] = "dr10/v2.0",
) -> None:
    """Download LAMOST or SDSS spectra. A LAMOST token is read from HELIASTER_LAMOST_TOKEN."""
    from heliaster.spectra.fetch import fetch as download

    spectra = download(targets, out, release=release)
    failed = spectra[spectra["problem"] != ""]
    summary = f"{out} holds {len(spectra) - len(failed):,} of {len(spectra):,} spectra."
    if failed.empty:
        say(summary)
        return
    *others, last = (f"{row.id}: {row.problem}" for row in failed.itertuples())
    for line in others:
        say(line)
    raise ServiceError(f"{last} {summary}")
