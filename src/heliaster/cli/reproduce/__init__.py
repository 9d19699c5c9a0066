"""The command group `heliaster reproduce`, which has one command for each of the four papers."""

import typer

from heliaster.cli.reproduce import cycle_lstm, flare_lstm, flare_multimodal, spectra_krr

app = typer.Typer(
    help="Repeat the experiment of a published paper, and compare the results with the paper's.",
    no_args_is_help=True,
)
app.command()(cycle_lstm.cycle_lstm)
app.command()(flare_lstm.flare_lstm)
app.command()(flare_multimodal.flare_multimodal)
app.command()(spectra_krr.spectra_krr)
