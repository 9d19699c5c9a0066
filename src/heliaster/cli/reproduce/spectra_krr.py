"""The command `heliaster reproduce spectra-krr`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import check_outputs, save, save_page, show


def spectra_krr(
    data: Annotated[
        Path,
        typer.Option(
            metavar="FOLDER",
            help="A folder of FITS spectra with a table labels.csv of their teff, logg and feh. The folder may instead "
            "hold LAMOST DR10 spectra packed in lamost_dr10_afg.npz, with lamost_dr10_afg.csv.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(metavar="FOLDER", help="Write the tables of results and report.html to this folder."),
    ],
    quick: Annotated[
        bool,
        typer.Option(
            "--quick", help="Use 3 splits of at most 400 stars, only to check that the command runs."
        ),
    ] = False,
) -> None:
    """Reproduce Li et al.'s measurement of stellar parameters from spectra by kernel ridge regression.

    Kernel ridge regression (krr) is compared with support vector regression (svr), over 50 random splits of the stars
    into 70% for training and 30% for testing.
    """
    from heliaster.papers.spectra_krr.page import QUICK, page
    from heliaster.papers.spectra_krr.protocol import reproduce

    check_outputs([out / "report.html"], [])
    result = reproduce(data, quick)
    for name in ("summary", "splits", "pca_refit"):
        save(getattr(result, name), out / f"{name}.csv")
    save_page(page(result), out / "report.html")
    show(
        result.summary, f"Errors on the test stars, averaged over the random splits of {result.stars:,} stars"
    )
    print(
        "\nkrr is kernel ridge regression, and svr is support vector regression. teff is in K, and logg and feh in dex."
        "\nmae is the mean absolute error, mae_sd its standard deviation between splits, "
        "and mse the mean squared error."
    )
    if quick:
        say(QUICK)
