"""The units and meanings of the forecasts' columns, which ECSV and FITS files carry."""

from heliaster.tables import Descriptions

_QUANTITIES = {
    "ssn": ("", "sunspot number"),
    "f107_obs": ("10**4 Jy", "observed F10.7"),
    "ap": ("", "Ap, in steps of 2 nT"),  # FITS has no such unit
}
_KINDS = {
    "": "Expected",
    "_p05": "5th percentile of",
    "_p95": "95th percentile of",
    "_monthly": "Monthly mean",
}
COLUMNS: Descriptions = {
    "as_of": ("", "The last month or day that the forecast saw"),
    "month": ("", "The middle month of the 13-month mean"),
    "date": ("", "The UTC day"),
    "lead": ("", "Months from the last smoothed value, which is six before as_of"),
    "months_ahead": ("", "Months from as_of"),
    "past": ("", "Whether the month or day had ended when the forecast was made"),
    "basis": ("", "forecast, or climatology past the forecast's skill"),
} | {
    name + ending: (unit, f"{kind} {quantity}")
    for name, (unit, quantity) in _QUANTITIES.items()
    for ending, kind in _KINDS.items()
}
