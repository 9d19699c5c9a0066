"""`heliaster spectra`."""

import typer

app = typer.Typer(help="Measure stellar parameters from spectra.", no_args_is_help=True)
