"""`heliaster reproduce`."""

import typer

app = typer.Typer(help="Run a published method by its own protocol.", no_args_is_help=True)
