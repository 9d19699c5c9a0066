"""The options that the cycle commands share."""

from pathlib import Path
from typing import Annotated

import typer

SUNSPOTS_HELP = "Daily, monthly or smoothed numbers from SILSO, NOAA or CelesTrak, or a table of your own."
SpaceWeather = Annotated[
    Path | None, typer.Option(help="F10.7 and Ap by day, from CelesTrak or GFZ, or a table of your own.")
]
Method = Annotated[
    str, typer.Option(help="blend, mcnish-lincoln, hathaway, persistence, lstm, or an installed one.")
]
