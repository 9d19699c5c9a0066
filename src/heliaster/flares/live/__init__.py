"""The flare forecast of the moment, from whatever fresh data can be had."""

from heliaster.flares.live.archives import observe
from heliaster.flares.live.forecasting import Nowcast, forecast_now, forecast_times, nowcast
from heliaster.flares.live.observations import Observations, read_observations

__all__ = [
    "Nowcast",
    "Observations",
    "forecast_now",
    "forecast_times",
    "nowcast",
    "observe",
    "read_observations",
]
