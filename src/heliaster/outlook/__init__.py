"""The outlook: one web page with today's forecasts of flares, F10.7, Ap and the sunspot cycle.

`run` makes the forecasts and logs them, `publish` writes the page and its data files, and `ForecastLog`
reads the logged forecasts.
"""

from heliaster.outlook.log import ForecastLog
from heliaster.outlook.publishing import publish
from heliaster.outlook.result import Outlook
from heliaster.outlook.running import run

__all__ = ["ForecastLog", "Outlook", "publish", "run"]
