"""`heliaster flares`."""

import typer

from heliaster.cli.flares import forecast, train, verify

app = typer.Typer(help="Forecast solar flares from SHARP keywords and magnetograms.", no_args_is_help=True)
app.command()(forecast.forecast)
app.command()(train.train)
app.command()(verify.verify)
