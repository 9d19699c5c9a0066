"""Today's flares and the sunspot cycle on one page, with a log of what was forecast."""

from heliaster.outlook.log import ForecastLog
from heliaster.outlook.publishing import publish
from heliaster.outlook.result import Outlook
from heliaster.outlook.running import run

__all__ = ["ForecastLog", "Outlook", "publish", "run"]
