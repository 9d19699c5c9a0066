"""The options that both cycle commands take."""

from typing import Annotated

import typer

SUNSPOTS_HELP = "Daily, monthly or smoothed numbers from SILSO, NOAA or CelesTrak, or a table of your own."
Method = Annotated[
    str, typer.Option(help="blend, mcnish-lincoln, hathaway, persistence, lstm, or an installed one.")
]
