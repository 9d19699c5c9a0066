"""`heliaster flares fetch`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say


def fetch(
    start: Annotated[str, typer.Option("--from", help="The first day, such as 2014-10-01.")],
    end: Annotated[str, typer.Option("--to", help="The last day.")],
    out: Annotated[Path, typer.Option(help="The folder to fill. Running again takes up where it stopped.")],
    nrt: Annotated[bool, typer.Option("--nrt", help="Near-real-time records, not definitive ones.")] = False,
    images: Annotated[bool, typer.Option("--images", help="Also each record's magnetogram.")] = False,
    segment: Annotated[
        list[str] | None, typer.Option(help="Also this image of each record, such as Br. Repeat for more.")
    ] = None,
) -> None:
    """Download SHARP records and the flares that label them."""
    from heliaster.flares.fetch import fetch as download

    fetched = download(start, end, out, nrt=nrt, segments=["magnetogram"] * images + (segment or []))
    inputs = shlex.join(["--sharp", str(fetched.sharp), "--events", str(fetched.events)])
    say(f"To train on them: heliaster flares train {inputs} --out flares.model")
    if fetched.images:
        say(f"The images are in {fetched.images}.")
