"""The fixed-width CSSI space-weather layout: observed days, predicted days, then predicted months."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heliaster.cycle.io.msafe import header_line
from heliaster.cycle.methods.daily.yearly_ridge import DAYS
from heliaster.cycle.space_weather import DAY, THREE_HOURLY, SpaceWeather, nearness

_HEADING = """\
# FORMAT(I4,I3,I3,I5,I3,8I3,I4,8I4,I4,F4.1,I2,I4,F6.1,I2,5F6.1)
# Adj is adjusted to 1 AU, and Obs is as observed.
#{:92}Adj     Adj   Adj   Obs   Obs   Obs
# yy mm dd BSRN ND Kp Kp Kp Kp Kp Kp Kp Kp Sum Ap  Ap  Ap  Ap  Ap  Ap  Ap  Ap  Avg Cp C9 ISN F10.7 Q Ctr81 Lst81 F10.7 Ctr81 Lst81
#""".format("")  # noqa: E501
_ROW = "%4d %02d %02d%5d%3d" + "%3d" * 8 + "%4d" * 10 + "%4.1f%2d%4d%6.1f%2d" + "%6.1f" * 5
_AVERAGE_DAYS = 81
_NOT_OBSERVED = 3
_FIRST_BARTELS_DAY = pd.Timestamp("1832-02-08")
# The ap of each third of Kp from 0 to 9.
_AP_STEPS = (
    *(0, 2, 3, 4, 5, 6, 7, 9, 12, 15, 18, 22, 27, 32),
    *(39, 48, 56, 67, 80, 94, 111, 132, 154, 179, 207, 236, 300, 400),
)
# The daily sum of ap that each tenth of Cp goes up to, and the tenths that each C9 goes up to.
_CP_STEPS = (
    *(22, 34, 44, 55, 66, 78, 90, 104, 120, 139, 164, 190, 228),
    *(273, 320, 379, 453, 561, 729, 1119, 1399, 1699, 1999, 2399, 3199),
)
_C9_STEPS = np.array([1, 3, 5, 7, 9, 11, 14, 18, 19])


def text(
    weather: SpaceWeather, predicted: pd.DataFrame, today: pd.Timestamp | None, notes: Sequence[str]
) -> str:
    """Join the observed days to `predicted`, which holds `ssn`, `f107_obs` and `ap` for each later day.

    Predicted rows before `today` are marked as not observed.
    """
    dates = pd.DatetimeIndex(predicted.index)
    predicted = predicted.assign(
        **dict.fromkeys(THREE_HOURLY, predicted["ap"]),
        f107_adj=predicted["f107_obs"] / nearness(dates),
        qualifier=0 if today is None else np.where(dates < today, _NOT_OBSERVED, 0),
    )
    days = pd.concat([weather.filled(), predicted]).fillna({"qualifier": 0})
    for kind in ("adj", "obs"):
        for name, centred in (("centred", True), ("trailing", False)):
            days[f"{name}_{kind}"] = days[f"f107_{kind}"].rolling(_AVERAGE_DAYS, 1, centred).mean()

    first_day = weather.last_day + DAY
    first_month = ((weather.last_day + DAYS * DAY).to_period("M") + 1).start_time
    sections = {
        "OBSERVED": _rows(days.loc[: weather.last_day]),
        "DAILY_PREDICTED": _rows(days.loc[first_day : first_month - DAY]),
        "MONTHLY_PREDICTED": _rows(days.loc[dates[(dates >= first_month) & (dates.day == 1)]]),
        "MONTHLY_FIT": [],  # Orekit fails without this heading
    }
    lines = ["DATATYPE CssiSpaceWeather", "VERSION 1.2"]
    lines += [f"UPDATED {first_day.year} {first_day.month_name()[:3]} {first_day.day:02d} 00:00:00 UTC"]
    lines += [*(f"# {header_line(note)}" for note in notes), _HEADING]
    for name, rows in sections.items():
        lines += [f"NUM_{name}_POINTS {len(rows)}", f"BEGIN {name}", *rows, f"END {name}", ""]
    return "\n".join(lines)


def _rows(days: pd.DataFrame) -> list[str]:
    """Spell out days. Kp, Cp and C9 all follow from the eight values of ap."""
    dates, ap = pd.DatetimeIndex(days.index), days[THREE_HOURLY].to_numpy().round()
    rotation, rotation_day = np.divmod((dates - _FIRST_BARTELS_DAY).days.to_numpy(), 27)
    thirds = np.interp(ap, _AP_STEPS, np.arange(len(_AP_STEPS))).round()
    cp = np.searchsorted(_CP_STEPS, ap.sum(axis=1))
    columns = [
        *(dates.year, dates.month, dates.day, rotation + 1, rotation_day + 1),
        *((thirds * 10 / 3).round(), (thirds.sum(axis=1) * 10 / 3).round(), ap, days["ap"].round()),
        *(cp / 10, np.searchsorted(_C9_STEPS, cp), days["ssn"].round()),
        days[["f107_adj", "qualifier", "centred_adj", "trailing_adj"]],
        days[["f107_obs", "centred_obs", "trailing_obs"]],
    ]
    return [_ROW % tuple(row) for row in np.column_stack(columns).tolist()]
