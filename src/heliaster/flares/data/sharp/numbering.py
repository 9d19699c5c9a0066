"""Give records the NOAA numbers of a separate HARP-to-NOAA table, no sooner than those were known."""

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.noaa import region_lists
from heliaster.flares.data.series import DEFINITIVE, series_of
from heliaster.flares.data.sharp.keys import HARP, harp_numbers, has_times, record_times
from heliaster.tables import Table

_STANDS_FOR = pd.Timedelta(days=1)


def numbered(records: pd.DataFrame, tables: list[Table], series: str | None) -> pd.DataFrame:
    """Fill each empty `noaa_ars` with the last numbering of its HARP that is no later than the record.

    A record stands until the next. Where the numbers change in that time, the record also gets
    `next_noaa_ars` and `renumbered_at`, which `noaa_ars_at` reads.
    """
    parts = [_numbering(table, series, records) for table in tables]
    numbering = pd.concat(parts).astype({"time": records["time"].dtype}).sort_values("time", kind="stable")
    numbering = numbering[numbering["noaa_ars"] != numbering.groupby(HARP)["noaa_ars"].shift()]
    numbering = numbering.assign(since=numbering["time"])
    wanted = records.loc[records["noaa_ars"] == "", [*HARP, "time"]].sort_values("time")
    before, after = (
        pd.merge_asof(wanted, numbering, on="time", by=HARP, **way).set_axis(wanted.index)
        for way in ({}, {"direction": "forward", "allow_exact_matches": False, "tolerance": _STANDS_FOR})
    )
    records = records.assign(noaa_ars=before["noaa_ars"].reindex(records.index).fillna(records["noaa_ars"]))
    after = after[after["since"].notna()]
    after = after[~(after["since"] > records.groupby(HARP)["time"].shift(-1)[after.index])]
    return (
        records.assign(next_noaa_ars=after["noaa_ars"], renumbered_at=after["since"])
        if len(after)
        else records
    )


def noaa_ars_at(records: pd.DataFrame, rows: np.ndarray, times: np.ndarray | np.datetime64) -> pd.Series:
    """Return the NOAA numbers of the records at positions `rows`, as they were known at `times`."""
    known = records.filter(["noaa_ars", "next_noaa_ars", "renumbered_at"]).take(rows).reset_index(drop=True)
    if "renumbered_at" not in known:
        return known["noaa_ars"]
    return known["noaa_ars"].mask(known["renumbered_at"] <= times, known["next_noaa_ars"])


def _numbering(table: Table, series: str | None, records: pd.DataFrame) -> pd.DataFrame:
    timed = has_times(table)
    numbering = pd.DataFrame(
        {
            # Only definitive numbers hold for a HARP's whole life.
            "series": series_of(table, series if timed else DEFINITIVE),
            "harpnum": harp_numbers(table),
            "time": record_times(table) if timed else pd.Timestamp(0),
            "noaa_ars": region_lists(table, "NOAA_ARS"),
        }
    )
    if not numbering["series"].isin(records["series"].unique()).any():
        raise InputError(
            f"{table.name}: has no effect, because its HARP numbers are of another series than the records. "
            "Leave it out."
        )
    return numbering
