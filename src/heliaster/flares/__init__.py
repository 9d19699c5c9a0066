"""Solar flare forecasts from SHARP keywords, region summaries and flare history.

`forecast` gives the probability of a flare for each active region and for the full disk. `train` makes a model from
your own observations, `compare` tests several methods on the same cases, and `verify` scores forecasts against the
flares that followed.
"""

from heliaster.flares.comparison.ranking import Ranking, rank
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.comparison.running import compare
from heliaster.flares.comparison.trial import Trial, make_trial
from heliaster.flares.data.events import FlareList, read_events
from heliaster.flares.data.summaries import read_summaries
from heliaster.flares.features.columns import register_feature
from heliaster.flares.forecasting import forecast
from heliaster.flares.forecasting.model import FlareModel, load_model
from heliaster.flares.inputs import read_sharp
from heliaster.flares.method import Method, register
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.training import train
from heliaster.flares.verification import Verification, verify

__all__ = [
    "Classifier",
    "Comparison",
    "FlareList",
    "FlareModel",
    "Method",
    "Ranking",
    "Trial",
    "Verification",
    "compare",
    "forecast",
    "load_model",
    "make_trial",
    "rank",
    "read_events",
    "read_sharp",
    "read_summaries",
    "register",
    "register_feature",
    "train",
    "verify",
]
