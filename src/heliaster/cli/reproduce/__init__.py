"""`heliaster reproduce`."""

import typer

from heliaster.cli.reproduce import cycle_lstm, flare_lstm, flare_multimodal, spectra_krr

app = typer.Typer(help="Run a published method by its own protocol.", no_args_is_help=True)
app.command()(cycle_lstm.cycle_lstm)
app.command()(flare_lstm.flare_lstm)
app.command()(flare_multimodal.flare_multimodal)
app.command()(spectra_krr.spectra_krr)
