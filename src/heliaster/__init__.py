"""Heliaster forecasts solar flares and the sunspot cycle, and measures stellar parameters from spectra.

Import the subpackage that you need: `heliaster.flares`, `heliaster.cycle`, `heliaster.spectra`,
`heliaster.outlook` or `heliaster.kernel_ridge`.
"""

from heliaster.errors import HeliasterError

__all__ = ["HeliasterError", "__version__"]
__version__ = "0.3.0"
