"""The command `heliaster reproduce spectra-krr`, which repeats the experiment of Li et al.'s paper."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import check_outputs, save, save_page, show


def spectra_krr(
    data: Annotated[
        Path,
        typer.Option(
            help="A folder that holds either FITS spectra and a labels.csv of their stellar parameters, or the pack of "
            "LAMOST DR10 spectra."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder to write the tables and the HTML report to.")],
    quick: Annotated[
        bool,
        typer.Option(
            "--quick", help="Run a small version of the experiment, only to check that the command runs."
        ),
    ] = False,
) -> None:
    """Reproduce Li et al.'s measurement of stellar parameters from spectra by kernel ridge regression.

    Kernel ridge regression and support vector regression are each trained and tested on 50 random splits of the stars.
    """
    from heliaster.papers.spectra_krr.page import QUICK, page
    from heliaster.papers.spectra_krr.protocol import reproduce

    check_outputs([out / "report.html"], [])
    result = reproduce(data, quick)
    for name in ("summary", "splits", "pca_refit"):
        save(getattr(result, name), out / f"{name}.csv")
    save_page(page(result), out / "report.html")
    show(
        result.summary,
        f"Each method's errors on the test stars, over random splits of {result.stars:,} stars",
    )
    if quick:
        say(QUICK)
