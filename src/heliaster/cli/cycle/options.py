"""The options that the cycle commands share."""

from pathlib import Path
from typing import Annotated

import typer

SUNSPOTS_HELP = "A file of daily, monthly or smoothed sunspot numbers, such as SILSO's."
SpaceWeather = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A file of daily F10.7 and Ap, from CelesTrak or GFZ, or a table of your own."
    ),
]
Method = Annotated[
    str,
    typer.Option(
        metavar="NAME",
        help="The method that forecasts the sunspot number: blend, mcnish-lincoln, hathaway, persistence, lstm, "
        "or one from a plugin.",
    ),
]
AsOfDay = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Use observations only up to this day. By default all are used."),
]
FirstOrigin = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="DATE",
        help="Run a hindcast: forecast from this past day, and from later ones in turn.",
    ),
]
LastOrigin = Annotated[
    str | None, typer.Option("--to", metavar="DATE", help="The last day from which the hindcast forecasts.")
]
