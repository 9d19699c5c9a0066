"""The units and meanings of the forecasts' columns, which ECSV and FITS files carry."""

from heliaster.tables import Descriptions

THREE_HOURLY_COLUMNS = [f"ap_{hour:02d}" for hour in range(0, 24, 3)]

_SFU = "10**4 Jy"
_QUANTITIES = {
    "ssn": ("", "Sunspot number"),
    "f107_obs": (_SFU, "Observed F10.7"),
    "f107_adj": (_SFU, "F10.7 adjusted to 1 AU"),
    "ap": ("", "Ap, in steps of 2 nT"),  # FITS has no such unit
}
_ENDINGS = {"": "", "_p05": ": 5th percentile", "_p95": ": 95th percentile", "_monthly": ": monthly mean"}
COLUMNS: Descriptions = {
    "as_of": ("", "The last observed month or day that the forecast used"),
    "month": ("", "The middle month of the 13-month mean"),
    "date": ("", "The UTC day"),
    "sample": ("", "The number of the ensemble member or trajectory"),
    "lead": ("", "Months from the last smoothed value, which is six before as_of"),
    "months_ahead": ("", "Months from as_of"),
    "past": ("", "Whether the month or day had ended when the forecast was made"),
    "basis": ("", "forecast, or climatology where the values only describe typical cycles"),
    "f107_obs_center81": (_SFU, "Mean observed F10.7 of the 81 days centred on the day"),
    "chance_g1": ("", "Chance that Kp reaches 5- or more (G1) during the day"),
    "chance_g3": ("", "Chance that Kp reaches 7- or more (G3) during the day"),
    **{name: ("", f"ap of the three hours from {name[3:]}:00 UTC") for name in THREE_HOURLY_COLUMNS},
    **{
        name + ending: (unit, quantity + meaning)
        for name, (unit, quantity) in _QUANTITIES.items()
        for ending, meaning in _ENDINGS.items()
    },
}
