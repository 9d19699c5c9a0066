"""Forecast the sunspot cycle, F10.7 and Ap.

>>> from heliaster import cycle
>>> result = cycle.forecast(offline=True)
>>> result.turns["event"].tolist()
['minimum', 'maximum']
"""

from heliaster.cycle.daily_forecasting import DailyForecast, daily
from heliaster.cycle.ensembles import Ensemble, ensemble
from heliaster.cycle.forecasting import Forecast, forecast
from heliaster.cycle.hindcasting import Hindcast, hindcast
from heliaster.cycle.io.sources import latest_record, latest_space_weather
from heliaster.cycle.io.space_weather import read_space_weather
from heliaster.cycle.io.sunspots import read_noaa_prediction, read_sunspots
from heliaster.cycle.method import Forecaster, load_forecaster, make_forecaster, method_names, register
from heliaster.cycle.record import Record
from heliaster.cycle.space_weather import SpaceWeather

__all__ = [
    "DailyForecast",
    "Ensemble",
    "Forecast",
    "Forecaster",
    "Hindcast",
    "Record",
    "SpaceWeather",
    "daily",
    "ensemble",
    "forecast",
    "hindcast",
    "latest_record",
    "latest_space_weather",
    "load_forecaster",
    "make_forecaster",
    "method_names",
    "read_noaa_prediction",
    "read_space_weather",
    "read_sunspots",
    "register",
]
