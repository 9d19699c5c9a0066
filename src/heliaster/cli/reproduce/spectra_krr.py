"""`heliaster reproduce spectra-krr`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.output import save, say, show


def spectra_krr(
    data: Annotated[
        Path, typer.Option(help="A folder of FITS spectra with labels.csv, or with the DR10 pack.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the tables and the page.")],
    quick: Annotated[bool, typer.Option("--quick", help="Only check that it runs.")] = False,
) -> None:
    """Stellar parameters by kernel ridge and by SVR, over 50 random splits."""
    from heliaster.papers.spectra_krr import QUICK, page, reproduce

    result = reproduce(data, quick)
    for name in ("summary", "splits", "pca_refit"):
        save(getattr(result, name), out / f"{name}.csv")
    page(result, quick).write(out / "report.html")
    say(f"Wrote {out / 'report.html'}.")
    show(result.summary, f"Errors over the splits of {result.stars:,} stars")
    if quick:
        say(QUICK)
