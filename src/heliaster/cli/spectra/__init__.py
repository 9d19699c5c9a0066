"""`heliaster spectra`."""

import typer

from heliaster.cli.spectra import fetch

app = typer.Typer(help="Measure stellar parameters from spectra.", no_args_is_help=True)
app.command()(fetch.fetch)
