"""The fixed-width CSSI space-weather layout: observed days, predicted days, then predicted months."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from heliaster.cycle.io.msafe import header_line
from heliaster.cycle.record import SpaceWeather
from heliaster.errors import warn

_HEADING = """\
# FORMAT(I4,I3,I3,I5,I3,8I3,I4,8I4,I4,F4.1,I2,I4,F6.1,I2,5F6.1)
# Adj is adjusted to 1 AU, and Obs is as observed.
#{:92}Adj     Adj   Adj   Obs   Obs   Obs
# yy mm dd BSRN ND Kp Kp Kp Kp Kp Kp Kp Kp Sum Ap  Ap  Ap  Ap  Ap  Ap  Ap  Ap  Avg Cp C9 ISN F10.7 Q Ctr81 Lst81 F10.7 Ctr81 Lst81
#""".format("")  # noqa: E501
_NO_DAYS = "The observed days are interpolated between monthly means (Q = 4), and hold no storms."
_FEWEST_PREDICTED_DAYS = 45
_AVERAGE_DAYS = 81
_INTERPOLATED = "4"
_FIRST_BARTELS_DAY = pd.Timestamp("1832-02-08")
# The ap of each third of Kp from 0 to 9.
_AP_STEPS = (
    *(0, 2, 3, 4, 5, 6, 7, 9, 12, 15, 18, 22, 27, 32),
    *(39, 48, 56, 67, 80, 94, 111, 132, 154, 179, 207, 236, 300, 400),
)
# The daily sum of ap that each tenth of Cp goes up to, and the tenths that each C9 goes up to.
_CP_STEPS = np.array(
    [22, 34, 44, 55, 66, 78, 90, 104, 120, 139, 164, 190, 228, 273, 320, 379, 453, 561, 729, 1119, 1399, 1699]
)
_C9_STEPS = np.array([1, 3, 5, 7, 9, 11, 14, 18, 22])


def text(observed: SpaceWeather, predicted: pd.DataFrame, notes: Sequence[str]) -> str:
    """Join the observed days to `predicted`, which holds `ssn`, `f107_obs` and `ap` by month."""
    known = observed.daily
    if known is None:
        warn(f"{_NO_DAYS} For real ones, give CelesTrak's SW-All.txt as `space_weather=`.")
        notes = [*notes, _NO_DAYS]
        known = _by_day(observed.monthly, observed.monthly.index[0].start_time, adjusted=False)
    last_day = known.index[-1]
    # Monthly rows stand on the first of the month, so one more is needed to reach the end of the last.
    future = _by_day(predicted, last_day + pd.Timedelta(days=1), adjusted=True, extra_days=1)
    days = _with_averages(pd.concat([known, future]))

    first_month = ((last_day + pd.Timedelta(days=_FEWEST_PREDICTED_DAYS)).to_period("M") + 1).start_time
    daily = (days.index > last_day) & (days.index < first_month)
    sections = {
        "OBSERVED": _observed_rows(days.loc[:last_day]),
        "DAILY_PREDICTED": _rows(days[daily]),
        "MONTHLY_PREDICTED": _rows(days[(days.index >= first_month) & (days.index.day == 1)]),
        "MONTHLY_FIT": [],  # Orekit fails without this heading
    }
    updated = last_day + pd.Timedelta(days=1)
    lines = ["DATATYPE CssiSpaceWeather", "VERSION 1.2"]
    lines += [f"UPDATED {updated.year} {updated.month_name()[:3]} {updated.day:02d} 00:00:00 UTC"]
    lines += [*(f"# {header_line(note)}" for note in notes), _HEADING]
    for name, rows in sections.items():
        lines += [f"NUM_{name}_POINTS {len(rows)}", f"BEGIN {name}", *rows, f"END {name}", ""]
    return "\n".join(lines)


def _by_day(monthly: pd.DataFrame, start: pd.Timestamp, adjusted: bool, extra_days: int = 0) -> pd.DataFrame:
    """Interpolate between mid-months. A smoothed flux has no yearly swing, so it counts as `adjusted`."""
    end = (monthly.index[-1] + 1).start_time + pd.Timedelta(days=extra_days - 1)
    days = pd.date_range(start, end, unit="us")
    middles = monthly.index.to_timestamp().to_julian_date() + 14.7
    frame = pd.DataFrame(
        {name: np.interp(days.to_julian_date(), middles, monthly[name]) for name in monthly}, days
    )
    # The inverse square of the Sun's distance in AU, which is least on 3 January.
    nearness = (1 + 0.0167 * np.cos(2 * np.pi * (days.day_of_year.to_numpy() - 3) / 365.25)) ** 2
    flux = frame["f107_obs"]
    return (
        frame.assign(f107_adj=flux, f107_obs=flux * nearness)
        if adjusted
        else frame.assign(f107_adj=flux / nearness)
    )


def _with_averages(days: pd.DataFrame) -> pd.DataFrame:
    for kind in ("adj", "obs"):
        for name, centred in (("centred", True), ("trailing", False)):
            days[f"{name}_{kind}"] = days[f"f107_{kind}"].rolling(_AVERAGE_DAYS, 1, centred).mean()
    return days


def _observed_rows(days: pd.DataFrame) -> list[str]:
    """Keep a file's own rows, but for the centred averages that reach into the predictions."""
    if "row" not in days:
        return _rows(days, _INTERPOLATED)
    reach = _AVERAGE_DAYS // 2
    return days["row"].iloc[:-reach].tolist() + [
        f"{day.row[:100]}{day.centred_adj:6.1f}{day.row[106:118]}{day.centred_obs:6.1f}{day.row[124:]}"
        for day in days.iloc[-reach:].itertuples()
    ]


def _rows(days: pd.DataFrame, quality: str = "0") -> list[str]:
    ap = days["ap"].round().astype(int)
    rotation, rotation_day = np.divmod((days.index - _FIRST_BARTELS_DAY).days.to_numpy(), 27)
    cp = np.searchsorted(_CP_STEPS, 8 * ap)
    days = days.assign(
        date=days.index.strftime("%Y %m %d"),
        rotation=rotation + 1,
        rotation_day=rotation_day + 1,
        ap=ap,
        kp=np.interp(ap, _AP_STEPS, np.arange(len(_AP_STEPS))).round() * 10 / 3,
        cp=cp / 10,
        c9=np.searchsorted(_C9_STEPS, cp),
    )
    return [
        f"{day.date}{day.rotation:5d}{day.rotation_day:3d}{f'{day.kp:3.0f}' * 8}{8 * day.kp:4.0f}"
        f"{f'{day.ap:4d}' * 9}{day.cp:4.1f}{day.c9:2d}{day.ssn:4.0f}{day.f107_adj:6.1f} {quality}"
        f"{day.centred_adj:6.1f}{day.trailing_adj:6.1f}"
        f"{day.f107_obs:6.1f}{day.centred_obs:6.1f}{day.trailing_obs:6.1f}"
        for day in days.itertuples()
    ]
