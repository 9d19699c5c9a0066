"""The group of commands `heliaster cycle`, which forecast solar and geomagnetic activity."""

import typer

from heliaster.cli.cycle import daily, ensemble, forecast, hindcast

app = typer.Typer(help="Forecast the sunspot cycle, F10.7 and Ap.", no_args_is_help=True)
app.command()(forecast.forecast)
app.command()(daily.daily)
app.command()(ensemble.ensemble)
app.command()(hindcast.hindcast)
