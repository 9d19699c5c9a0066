"""`heliaster reproduce flare-multimodal`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import check_outputs, save, save_page, show
from heliaster.errors import InputError


def flare_multimodal(
    data: Annotated[Path, typer.Option(help="The folder of SOLAR-STORM2, or of the EUV patches of 2012.")],
    out: Annotated[Path, typer.Option(help="The folder for the tables and the page.")],
    quick: Annotated[bool, typer.Option("--quick", help="Only check that it runs.")] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Use the paper's sizes and epochs. Wants a GPU.")
    ] = False,
) -> None:
    """Flares from images and keywords: ResNet34, Inception V4, a keyword network and their fusion."""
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
        raise InputError("--quick and --full are different sizes. Give one.")
    check_outputs([out / "report.html"], [])
    result = reproduce(data, "quick" if quick else "full" if full else "reduced")
    save(result.comparison.scores, out / "scores.csv")
    save(result.comparison.cases, out / "cases.csv")
    save(trainings_table(result.comparison), out / "trainings.csv")
    save_page(page(result), out / "report.html")
    show(papers_table(result.comparison), result.data.description)
    say(f"{size_note(result.size)}\n{finding(result.comparison)} {gains(result.comparison)}")
