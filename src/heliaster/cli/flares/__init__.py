"""The commands of `heliaster flares`."""

import typer

from heliaster.cli.flares import compare, fetch, forecast, keywords, rank, train, verify

app = typer.Typer(
    help="Forecast solar flares, and train, compare and verify flare models.", no_args_is_help=True
)
app.command()(forecast.forecast)
app.command()(keywords.keywords)
app.command()(train.train)
app.command()(verify.verify)
app.command()(compare.compare)
app.command()(rank.rank)
app.command()(fetch.fetch)
