"""Read the series, HARP, time and segment from the name of a JSOC file.

An example of such a name is hmi.sharp_cea_720s.377.20110215_020000_TAI.magnetogram.fits.
"""

import pandas as pd

from heliaster.flares.data.series import named_series

ANONYMOUS_HARPS_FROM = 900_000
ANONYMOUS_DAY_ZERO = pd.Timestamp("2016-01-01")

_NAME = (
    r"(?i)(?P<series>hmi[._]sharp\w*?)[._](?P<harp>[0-9]{1,7})[._](?P<day>[0-9]{8})_"
    r"(?P<clock>(?:[01][0-9]|2[0-3])[0-5][0-9][0-5][0-9])_TAI(?:[._](?P<segment>\w+))?\.[^/\\]*$"
)


def parse_names(names: pd.Series) -> pd.DataFrame:
    """Return the `series`, `HARPNUM`, `T_REC` (TAI) and `segment` in each file name or path, or NA if it has none.

    The names in SOLAR-STORM2's test set are anonymous: they renumber the regions, and count days from each region's
    first image. Such regions become HARPs from 900,001 on, and their days count from 2016-01-01. These placeholders
    keep the order and spacing of the images, and cannot be confused with a real HARP.
    """
    parts = names.astype("str").str.extract(_NAME)
    day = parts["day"].astype("float64")
    anonymous = day < 10_000
    date = pd.to_datetime(parts["day"].mask(anonymous), format="%Y%m%d", errors="coerce").dt.as_unit("us")
    date = date.mask(anonymous, ANONYMOUS_DAY_ZERO + pd.to_timedelta(day.where(anonymous), unit="D"))
    clock = pd.to_datetime(parts["clock"], format="%H%M%S") - pd.Timestamp("1900-01-01")
    return pd.DataFrame(
        {
            "series": parts["series"].map(named_series, na_action="ignore").astype("str"),
            "HARPNUM": parts["harp"].astype("Int64") + ANONYMOUS_HARPS_FROM * anonymous,
            "T_REC": (date + clock).dt.as_unit("us"),
            "segment": parts["segment"],
        }
    )
