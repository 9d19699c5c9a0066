"""Write CelesTrak's space-weather files: the fixed-width CSSI layout, and the CSV with the same values."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike, write_text
from heliaster.cycle.io.msafe import header_line
from heliaster.cycle.space_weather import DAY, FILLED_IN, THREE_HOURLY, SpaceWeather

_HEADING = """\
# FORMAT(I4,I3,I3,I5,I3,8I3,I4,8I4,I4,F4.1,I2,I4,F6.1,I2,5F6.1)
# Adj is adjusted to 1 AU, and Obs is as observed.
#{:92}Adj     Adj   Adj   Obs   Obs   Obs
# yy mm dd BSRN ND Kp Kp Kp Kp Kp Kp Kp Kp Sum Ap  Ap  Ap  Ap  Ap  Ap  Ap  Ap  Avg Cp C9 ISN F10.7 Q Ctr81 Lst81 F10.7 Ctr81 Lst81
#""".format("")  # noqa: E501
_KP_COLUMNS = [f"kp{place}" for place in range(1, 9)]
_INDEX_COLUMNS = ["bsrn", "nd", *_KP_COLUMNS, "kp_sum", *THREE_HOURLY, "ap_avg", "cp", "c9", "isn"]
_FIXED_WIDTH_COLUMNS = [
    *("year", "month", "day", *_INDEX_COLUMNS),
    *("f107_adj", "qualifier", "f107_adj_center81", "f107_adj_last81"),
    *("f107_obs", "f107_obs_center81", "f107_obs_last81"),
]
_FIXED_WIDTH_ROW = "%4d %02d %02d%5d%3d" + "%3d" * 8 + "%4d" * 10 + "%4.1f%2d%4d%6.1f%2d" + "%6.1f" * 5
_CSV_COLUMNS = [
    *(*_INDEX_COLUMNS, "f107_obs", "f107_adj", "f107_data_type"),
    *("f107_obs_center81", "f107_obs_last81", "f107_adj_center81", "f107_adj_last81"),
]
_NOT_OBSERVED = 3
_FIRST_BARTELS_DAY = pd.Timestamp("1832-02-08")
# The ap of each third of Kp from 0 to 9.
_AP_STEPS = (
    *(0, 2, 3, 4, 5, 6, 7, 9, 12, 15, 18, 22, 27, 32),
    *(39, 48, 56, 67, 80, 94, 111, 132, 154, 179, 207, 236, 300, 400),
)
# The highest daily sum of ap for each 0.1 step of the index Cp, and the highest Cp in tenths for each value of C9.
_CP_STEPS = (
    *(22, 34, 44, 55, 66, 78, 90, 104, 120, 139, 164, 190, 228),
    *(273, 320, 379, 453, 561, 729, 1119, 1399, 1699, 1999, 2399, 3199),
)
_C9_STEPS = np.array([1, 3, 5, 7, 9, 11, 14, 18, 19])


def write(
    path: PathLike,
    weather: SpaceWeather,
    predicted: pd.DataFrame,
    notes: Sequence[str],
    today: pd.Timestamp | None = None,
    first_day: pd.Timestamp | None = None,
    first_month: pd.Period | None = None,
) -> None:
    """Write a space-weather file with the observed days of `weather`, followed by the `predicted` days.

    Parameters
    ----------
    path
        The file to write. A name that ends in .csv gives CelesTrak's CSV, and any other the fixed-width layout.
    predicted
        `ssn`, `f107_obs`, `f107_adj` and `ap` for each later day. It may also give the three-hourly ap and
        `f107_obs_center81`.
    notes
        Comment lines for the header of a fixed-width file.
    today
        If given, the predicted days before it get the flux qualifier 3, which means "no observation".
    first_day
        The first observed day to write. By default all are written.
    first_month
        From this month on, a fixed-width file has one row a month. A CSV file always has one row a day, because
        pymsis skips monthly rows.
    """
    days = pd.concat([weather.filled(), predicted])
    days = days.fillna({"qualifier": 0} | dict.fromkeys(THREE_HOURLY, days["ap"]))
    if today is not None:
        days.loc[weather.last_day + DAY : today - DAY, "qualifier"] = _NOT_OBSERVED
        notes = [
            *notes,
            f"The predicted rows before {today.date()} have Q = {_NOT_OBSERVED} (no observation).",
        ]
    fields = _fields(_with_81_day_means(days).loc[first_day:])
    if Path(path).suffix.lower() == ".csv":
        write_text(path, _csv_text(fields, weather.last_day))
    else:
        write_text(path, _fixed_width_text(fields, weather.last_day, first_month, notes))


def _with_81_day_means(days: pd.DataFrame) -> pd.DataFrame:
    """Add the centred and the trailing 81-day means of both fluxes, where `days` does not give them."""
    means = {
        f"{flux}_{kind}": days[flux].rolling(81, min_periods=1, center=centred).mean()
        for flux in ("f107_obs", "f107_adj")
        for kind, centred in (("center81", True), ("last81", False))
    }
    return days.combine_first(pd.DataFrame(means))


def _fields(days: pd.DataFrame) -> pd.DataFrame:
    """Return all fields of the CSSI layout for each day. Kp (in tenths), Cp and C9 come from the three-hourly ap."""
    dates = pd.DatetimeIndex(days.index)
    rotation, rotation_day = np.divmod((dates - _FIRST_BARTELS_DAY).days.to_numpy(), 27)
    ap = days[THREE_HOURLY].to_numpy().round()
    kp_thirds = np.interp(ap, _AP_STEPS, np.arange(len(_AP_STEPS))).round()
    cp_tenths = np.searchsorted(_CP_STEPS, ap.sum(axis=1))
    whole_numbers = {
        "year": dates.year,
        "month": dates.month,
        "day": dates.day,
        "bsrn": rotation + 1,
        "nd": rotation_day + 1,
        **dict(zip(_KP_COLUMNS, kp_thirds.T * 10 / 3, strict=True)),
        "kp_sum": kp_thirds.sum(axis=1) * 10 / 3,
        **dict(zip(THREE_HOURLY, ap.T, strict=True)),
        "ap_avg": days["ap"],
        "c9": np.searchsorted(_C9_STEPS, cp_tenths),
        "isn": days["ssn"],
        "qualifier": days["qualifier"],
    }
    fields = pd.DataFrame(whole_numbers, dates).round().astype(int)
    return fields.assign(cp=cp_tenths / 10).join(days.filter(like="f107"))


def _fixed_width_text(
    fields: pd.DataFrame, last_observed: pd.Timestamp, first_month: pd.Period | None, notes: Sequence[str]
) -> str:
    """Return the text of a fixed-width CSSI file, with its header and its observed and predicted sections."""
    first_predicted = last_observed + DAY
    end_of_days = fields.index[-1] if first_month is None else first_month.start_time - DAY
    sections = {
        "OBSERVED": fields.loc[:last_observed],
        "DAILY_PREDICTED": fields.loc[first_predicted:end_of_days],
        "MONTHLY_PREDICTED": fields[(fields.index > end_of_days) & (fields["day"] == 1)],
        "MONTHLY_FIT": fields.iloc[:0],  # Orekit fails without this heading
    }
    updated = f"{first_predicted.year} {first_predicted.month_name()[:3]} {first_predicted.day:02d}"
    lines = ["DATATYPE CssiSpaceWeather", "VERSION 1.2", f"UPDATED {updated} 00:00:00 UTC"]
    lines += [*(f"# {header_line(note)}" for note in notes), _HEADING]
    for name, section in sections.items():
        rows = [_FIXED_WIDTH_ROW % tuple(row) for row in section[_FIXED_WIDTH_COLUMNS].to_numpy().tolist()]
        lines += [f"NUM_{name}_POINTS {len(rows)}", f"BEGIN {name}", *rows, f"END {name}", ""]
    return "\n".join(lines)


def _csv_text(fields: pd.DataFrame, last_observed: pd.Timestamp) -> str:
    """Return CelesTrak's CSV, with each flux marked observed (OBS), interpolated (INT) or predicted (PRD)."""
    kinds = np.select([fields.index > last_observed, fields["qualifier"] == FILLED_IN], ["PRD", "INT"], "OBS")
    table = fields.assign(f107_data_type=kinds)[_CSV_COLUMNS].round(1)
    header = [name.upper().replace("F107", "F10.7") for name in _CSV_COLUMNS]
    return table.to_csv(header=header, index_label="DATE", lineterminator="\n")
