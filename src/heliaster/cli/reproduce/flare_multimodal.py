"""The command `heliaster reproduce flare-multimodal`, which repeats the experiment of Ma et al.'s paper."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import check_outputs, save, save_page, show
from heliaster.errors import InputError


def flare_multimodal(
    data: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER",
            help="The folder of images: either the benchmark SOLAR-STORM2, or the extreme-ultraviolet patches of 2012.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="FOLDER", help="The folder to write the tables and the HTML report to.")
    ],
    quick: Annotated[
        bool, typer.Option("--quick", help="Train the networks briefly, only to check that the command runs.")
    ] = False,
    full: Annotated[
        bool,
        typer.Option(
            "--full",
            help="Use the paper's image sizes and numbers of epochs, in place of smaller ones. This needs a GPU.",
        ),
    ] = False,
) -> None:
    """Reproduce Ma et al.'s flare forecasts from solar images and SHARP keywords together.

    The command trains two image networks, ResNet34 and Inception V4, and a network on the keywords. It then scores
    each network, and the paper's rule that combines their alerts.
    """
    from heliaster.papers.flare_multimodal.page import (
        finding,
        gains,
        page,
        papers_table,
        size_note,
        trainings_table,
    )
    from heliaster.papers.flare_multimodal.protocol import reproduce

    if quick and full:
        raise InputError(
            "--quick and --full ask for different sizes of the experiment. Give only one of them."
        )
    check_outputs([out / "report.html"], [])
    size = "reduced"
    if quick:
        size = "quick"
    elif full:
        size = "full"
    result = reproduce(data, size)
    save(result.comparison.scores, out / "scores.csv")
    save(result.comparison.cases, out / "cases.csv")
    save(trainings_table(result.comparison), out / "trainings.csv")
    save_page(page(result), out / "report.html")
    show(papers_table(result.comparison), result.data.description)
    say(f"{size_note(result.size)}\n{finding(result.comparison, result.size)} {gains(result.comparison)}")
