"""Solar flare forecasts, sunspot cycle forecasts and stellar parameters.

Import the subject that you need: `heliaster.flares`, `heliaster.cycle` or `heliaster.spectra`.
"""

from heliaster.errors import HeliasterError

__all__ = ["HeliasterError", "__version__"]
__version__ = "0.2.0"
