"""Add NOAA region numbers to SHARP records from a separate table of HARPs and their regions.

A record gets only the numbers that had been assigned by its own time, so that no forecast sees the future.
"""

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.noaa import region_lists
from heliaster.flares.data.series import DEFINITIVE, series_of
from heliaster.flares.data.sharp.keys import HARP, harp_numbers, has_times, record_times
from heliaster.tables import Table

_RECORD_LIFETIME = pd.Timedelta(days=1)


def with_noaa_numbers(records: pd.DataFrame, tables: list[Table], series: str | None) -> pd.DataFrame:
    """Fill in each empty `noaa_ars` of the records with the NOAA numbers that its HARP had at that time.

    A forecast uses a record until the HARP's next record, for at most a day. If the HARP's numbers change in that
    time, the record also gets the new numbers as `next_noaa_ars`, and the time of the change as `renumbered_at`.
    """
    parts = [_numbering(table, series, records) for table in tables]
    numbering = pd.concat(parts).astype({"time": records["time"].dtype}).sort_values("time", kind="stable")
    is_change = numbering["noaa_ars"] != numbering.groupby(HARP)["noaa_ars"].shift()
    changes = numbering[is_change]
    changes = changes.assign(since=changes["time"])

    unnumbered = records.loc[records["noaa_ars"] == "", [*HARP, "time"]].sort_values("time")
    last_change = pd.merge_asof(unnumbered, changes, on="time", by=HARP).set_axis(unnumbered.index)
    records = records.assign(
        noaa_ars=last_change["noaa_ars"].reindex(records.index).fillna(records["noaa_ars"])
    )

    next_change = pd.merge_asof(
        unnumbered,
        changes,
        on="time",
        by=HARP,
        direction="forward",
        allow_exact_matches=False,
        tolerance=_RECORD_LIFETIME,
    ).set_axis(unnumbered.index)
    next_change = next_change[next_change["since"].notna()]
    next_record_time = records.groupby(HARP)["time"].shift(-1)[next_change.index]
    next_change = next_change[~(next_change["since"] > next_record_time)]
    if next_change.empty:
        return records
    return records.assign(next_noaa_ars=next_change["noaa_ars"], renumbered_at=next_change["since"])


def noaa_ars_at(records: pd.DataFrame, rows: np.ndarray, times: np.ndarray | np.datetime64) -> pd.Series:
    """Return the NOAA numbers of the records at positions `rows`, as they were known at `times`."""
    known = records.filter(["noaa_ars", "next_noaa_ars", "renumbered_at"]).take(rows).reset_index(drop=True)
    if "renumbered_at" not in known:
        return known["noaa_ars"]
    return known["noaa_ars"].mask(known["renumbered_at"] <= times, known["next_noaa_ars"])


def _numbering(table: Table, series: str | None, records: pd.DataFrame) -> pd.DataFrame:
    """Read a table of HARPs and their NOAA regions into the columns `series`, `harpnum`, `time` and `noaa_ars`."""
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
            f"{table.name}: this table of NOAA regions has no effect, because its HARP numbers are of another "
            "series than the records. Near-real-time and definitive HARPs are numbered differently. Give a "
            "table of the records' series, or leave this one out."
        )
    return numbering
