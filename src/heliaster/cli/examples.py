"""`heliaster examples`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say


def examples(folder: Annotated[Path, typer.Argument(help="Where to write them.")]) -> None:
    """Write small inputs for every command."""
    from heliaster.cycle.io import examples as cycle
    from heliaster.flares.data import examples as flares
    from heliaster.flares.images import examples as images
    from heliaster.spectra import examples as spectra

    commands = [
        line for subject in (flares, images, cycle, spectra) for line in subject.write_examples(folder)
    ]
    say(f"Wrote the examples to {folder}. The flare regions and magnetograms are simulated. Try:")
    print("\n".join(commands))
