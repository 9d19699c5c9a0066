"""The group of commands `heliaster spectra`."""

import typer

from heliaster.cli.spectra import evaluate, fetch, measure, train

app = typer.Typer(help="Measure stellar parameters from spectra.", no_args_is_help=True)
app.command()(fetch.fetch)
app.command()(train.train)
app.command()(measure.measure)
app.command()(evaluate.evaluate)
