"""Forecast the sunspot cycle, F10.7 and Ap.

>>> from heliaster import cycle
>>> result = cycle.forecast(offline=True)
>>> result.turns["event"].tolist()
['minimum', 'maximum']
"""

from heliaster.cycle.forecaster import Forecaster, make_forecaster, method_names
from heliaster.cycle.forecasting import Forecast, forecast
from heliaster.cycle.hindcasting import Hindcast, hindcast
from heliaster.cycle.record import Record
from heliaster.cycle.sources import latest_record, latest_space_weather
from heliaster.cycle.space_weather import SpaceWeather, read_space_weather
from heliaster.cycle.sunspot_files import read_noaa_prediction, read_sunspots

__all__ = [
    "Forecast",
    "Forecaster",
    "Hindcast",
    "Record",
    "SpaceWeather",
    "forecast",
    "hindcast",
    "latest_record",
    "latest_space_weather",
    "make_forecaster",
    "method_names",
    "read_noaa_prediction",
    "read_space_weather",
    "read_sunspots",
]
