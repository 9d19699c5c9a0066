"""Write forecasts in the layout of NASA's MSAFE (Marshall Solar Activity Future Estimates) files."""

from collections.abc import Sequence

import pandas as pd

_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
COLUMNS = ["f107_obs_p95", "f107_obs", "f107_obs_p05", "ap_p95", "ap", "ap_p05"]
_HEADING = """\
    TIME         10.7 CM SOLAR FLUX   (F10.7)      GEOMAGNETIC INDEX   (Ap)
                         PERCENTILE                    PERCENTILE
                  95.0%       50%      5.0%     95.0%       50%      5.0%
"""


def text(table: pd.DataFrame, notes: Sequence[str]) -> str:
    """Return the text of an MSAFE file for the `table` of a monthly forecast.

    The `notes` go under the title, because programs that read these files reject any text after the rows.
    """
    title = "  ESTIMATES OF 13-MONTH SMOOTH SOLAR ACTIVITY. F10.7 IS AS OBSERVED, NOT ADJUSTED TO 1 AU."
    lines = [title, f"  {header_line(' '.join(notes))}", "", _HEADING]
    for month, values in zip(
        pd.PeriodIndex(table["month"], freq="M"), table[COLUMNS].to_numpy(), strict=True
    ):
        decimal_year = month.year + (month.month - 1) / 12 + 0.0003  # NASA's files have this offset.
        start = f" {decimal_year:.4f}   {_MONTHS[month.month - 1]}"
        lines.append(start + f"{values[0]:8.1f}" + "".join(f"{value:10.1f}" for value in values[1:]))
    return "\n".join(lines) + "\n"


def header_line(note: str) -> str:
    """Escape line breaks and non-ASCII characters, so that a note is one line of the ASCII that orbit tools expect."""
    return note.encode("unicode_escape").decode()
