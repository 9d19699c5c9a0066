"""Solar flare forecasts from SHARP keywords and flare history."""

from heliaster.flares.comparison import Comparison, compare
from heliaster.flares.events import FlareList, read_events
from heliaster.flares.forecasting import forecast
from heliaster.flares.model import FlareModel, load_model
from heliaster.flares.ranking import Ranking, rank
from heliaster.flares.sharp import read_sharp
from heliaster.flares.training import train
from heliaster.flares.verification import Verification, verify

__all__ = [
    "Comparison",
    "FlareList",
    "FlareModel",
    "Ranking",
    "Verification",
    "compare",
    "forecast",
    "load_model",
    "rank",
    "read_events",
    "read_sharp",
    "train",
    "verify",
]
