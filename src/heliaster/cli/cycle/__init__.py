"""`heliaster cycle`."""

import typer

app = typer.Typer(help="Forecast the sunspot cycle, F10.7 and Ap.", no_args_is_help=True)
