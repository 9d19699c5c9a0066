"""SWPC's region summaries, and the forecast that is made from them when there are no SHARP records."""

from heliaster.flares.data.summaries import read_summaries
from heliaster.flares.data.swpc_forecasts import read_swpc_forecasts
from heliaster.flares.summaries.forecasting import forecast_summaries, load_summary_model, train_on_summaries

__all__ = [
    "forecast_summaries",
    "load_summary_model",
    "read_summaries",
    "read_swpc_forecasts",
    "train_on_summaries",
]
