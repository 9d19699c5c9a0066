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
AsOfDay = Annotated[
    str | None, typer.Option(metavar="DATE", help="The last day to use. Default: the last known.")
]
FirstOrigin = Annotated[
    str | None, typer.Option("--from", metavar="DATE", help="Hindcast, with this day as the first origin.")
]
LastOrigin = Annotated[str | None, typer.Option("--to", metavar="DATE", help="The hindcast's last origin.")]
