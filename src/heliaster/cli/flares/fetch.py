"""`heliaster flares fetch`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say


def fetch(
    start: Annotated[
        str, typer.Option("--from", metavar="DATE", help="The first day to download, such as 2014-10-01.")
    ],
    end: Annotated[str, typer.Option("--to", metavar="DATE", help="The last day to download.")],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER",
            help="The folder to download into. If you run the command again, it resumes where it stopped.",
        ),
    ],
    nrt: Annotated[
        bool,
        typer.Option(
            "--nrt", help="Download the near-real-time SHARP series in place of the definitive series."
        ),
    ] = False,
    images: Annotated[
        bool, typer.Option("--images", help="Also download the magnetogram of each record.")
    ] = False,
    segment: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="Also download this image of each record, by its JSOC segment name, such as Br for the radial field. "
            "You may repeat this option.",
        ),
    ] = None,
) -> None:
    """Download the SHARP records and flare lists of a range of days, to train or test a model."""
    from heliaster.flares.fetch import fetch as download

    segments = ["magnetogram"] if images else []
    fetched = download(start, end, out, nrt=nrt, segments=segments + (segment or []))
    inputs = shlex.join(["--sharp", str(fetched.sharp), "--events", str(fetched.events)])
    say(f"To train a model on these files, run: heliaster flares train {inputs} --out flares.model")
    if fetched.images:
        say(f"The images are in {fetched.images}.")
