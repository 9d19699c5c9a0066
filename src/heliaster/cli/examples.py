"""The command `heliaster examples`, which writes small input files to try the other commands on."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say


def examples(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="The folder to write the example files into.")
    ],
) -> None:
    """Write small example inputs, and print the commands that use them."""
    from heliaster.cycle.io import examples as cycle
    from heliaster.flares.data import examples as flares
    from heliaster.flares.images import examples as images
    from heliaster.spectra import examples as spectra

    commands: list[str] = []
    for subject in (flares, images, cycle, spectra):
        commands += subject.write_examples(folder)
    say(
        f"Wrote the examples to {folder}. The flare regions and magnetograms are simulated. Try these commands:"
    )
    print("\n".join(commands))
