"""`heliaster reproduce spectra-krr`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import check_outputs, save, save_page, show


def spectra_krr(
    data: Annotated[
        Path, typer.Option(help="A folder of FITS spectra with labels.csv, or with the DR10 pack.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the tables and the page.")],
    quick: Annotated[bool, typer.Option("--quick", help="Only check that it runs.")] = False,
) -> None:
    """Stellar parameters by kernel ridge and by SVR, over 50 random splits."""
    from heliaster.papers.spectra_krr.page import QUICK, page
    from heliaster.papers.spectra_krr.protocol import reproduce

    check_outputs([out / "report.html"], [])
    result = reproduce(data, quick)
    for name in ("summary", "splits", "pca_refit"):
        save(getattr(result, name), out / f"{name}.csv")
    save_page(page(result), out / "report.html")
    show(result.summary, f"Errors over the splits of {result.stars:,} stars")
    if quick:
        say(QUICK)
