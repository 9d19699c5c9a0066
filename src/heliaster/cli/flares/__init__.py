"""`heliaster flares`."""

import typer

app = typer.Typer(help="Forecast solar flares from SHARP keywords and magnetograms.", no_args_is_help=True)
