"""Read the SWAN-SF benchmark data set (Angryk et al. 2020, Scientific Data 7, 227).

The data set comes in two forms. An instance is a file with 12 hours of one HARP's records, and its name gives the
strongest flare of the next 24 hours. A whole-HARP series is a file with all of a HARP's records, and has columns
that count the flares at each record.
"""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from heliaster.core.files import read_bytes, walk
from heliaster.core.parallel import cores, in_threads
from heliaster.core.progress import track
from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import CLASSES, class_flux, reaches
from heliaster.flares.data.series import DEFINITIVE
from heliaster.flares.data.sharp import harp_starts
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labelled.own_labels import Instances
from heliaster.flares.features.labels import Target
from heliaster.flares.features.regions import training_samples
from heliaster.flares.features.samples import timeline
from heliaster.flares.inputs import Inputs

HORIZON_H = 24
FLARE_COUNTS = [f"{letter}FLARE" for letter in CLASSES]

MAGNETIC_KEYWORDS = (
    *("TOTUSJH", "TOTBSQ", "TOTPOT", "TOTUSJZ", "ABSNJZH", "SAVNCPP", "USFLUX", "TOTFZ", "MEANPOT", "EPSZ"),
    *("MEANSHR", "SHRGT45", "MEANGAM", "MEANGBT", "MEANGBZ", "MEANGBH", "MEANJZH", "TOTFY", "MEANJZD"),
    *("MEANALP", "TOTFX", "EPSY", "EPSX", "R_VALUE"),
)

# Unpacking on Windows replaces the colons.
_TIME = r"\d{4}-\d\d-\d\dT\d\d.{0,3}\d\d.{0,3}\d\d"
# The data set's own names: M1.0@265:Primary_ar115_s2010-08-06T06:36:00_e2010-08-06T18:24:00.csv
_DATA_SET_NAME = rf"(FQ|[ABCMX]\d+(?:\.\d+)?)(?:@.*)?_ar(\d+)_s({_TIME})_e({_TIME})\.csv"
# Those of its authors' toolkit: lab[M]1.5@7571_id[3686]_st[2014-02-03T17:00:00]_et[2014-02-04T04:48:00].csv
_TOOLKIT_NAME = (
    rf"lab\[(NF\]|[ABCMX]\]\d+(?:\.\d+)?)(?:@.*)?_id\[(\d+)\]_st\[({_TIME})\]_et\[({_TIME})\]\.csv"
)
_NO_FLARE = ["FQ", "NF"]


def list_instances(sources: Sources) -> pd.DataFrame | None:
    """Return a table of the SWAN-SF instance files among `sources`, or None if there are no such files.

    The columns come from each file's name and folder: `path`, `partition`, `harpnum`, `start`, `end`, and
    `strongest`, which is the class of the strongest flare that followed.
    """
    given = [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else sources
    paths = [Path(source) for source in given if not isinstance(source, pd.DataFrame)]
    if packed := [path for path in paths if re.fullmatch(r"partition\d+_instances\.tar.*", path.name)]:
        raise InputError(
            f"{packed[0]}: this is a packed partition of SWAN-SF. Unpack it, and give its folder."
        )
    files = [
        file
        for path in paths
        for file in (walk(path.absolute(), (".csv",)) if path.is_dir() else [str(path)])
    ]
    named = [(file, parts) for file in files if (parts := _name_parts(file))]
    if not named:
        return None
    if others := len(files) - len(named):
        warn(f"Skipped {others:,} files whose names are not those of SWAN-SF instances.")
    instances = pd.DataFrame([parts for _, parts in named], columns=["strongest", "harpnum", "start", "end"])
    instances["strongest"] = instances["strongest"].str.replace("]", "")
    instances["harpnum"] = instances["harpnum"].astype("int64")
    instances["path"] = [file for file, _ in named]
    instances["partition"] = (
        instances["path"].str.extract(r"([^/\\]*)[/\\](?:FL|NF)[/\\][^/\\]*$")[0].fillna("")
    )
    for column in ("start", "end"):
        digits = instances[column].str.replace(r"%3[Aa]|\D", "", regex=True)
        instances[column] = pd.to_datetime(digits, format="%Y%m%d%H%M%S", errors="coerce")
        if (bad := instances[column].isna()).any():
            raise InputError(
                f"{instances['path'][bad.idxmax()]}: a time in this file's name does not exist. Correct the name."
            )
    return instances.drop_duplicates(["harpnum", "end"]).sort_values(["harpnum", "start"], ignore_index=True)


def _name_parts(path: str) -> tuple[str, ...] | None:
    """Return the strongest flare, the HARP, the start and the end that an instance's file name gives."""
    name = path.rpartition(os.sep)[2]
    parts = re.fullmatch(_DATA_SET_NAME, name) or re.fullmatch(_TOOLKIT_NAME, name)
    return parts.groups() if parts else None


def instance_table(instances: pd.DataFrame, keywords: Sequence[str] | None) -> pd.DataFrame:
    """Read the instances into one table of records for `read_sharp`, with the `keywords`.

    Without `keywords`, it reads those of SWAN-SF's 24 magnetic keywords that the files have.
    """
    first = instances["path"][0]
    header = read_bytes(first).partition(b"\n")[0].decode(errors="replace").strip().split("\t")
    if keywords is None:
        keywords = [keyword for keyword in MAGNETIC_KEYWORDS if keyword in header] or MAGNETIC_KEYWORDS
    asked = [keyword.upper() for keyword in keywords]
    if missing := [column for column in ("Timestamp", *asked) if column not in header]:
        raise InputError(
            f"{first}: there is no column {', '.join(missing)} in the file's tab-separated header. Check the file."
        )
    types = {"Timestamp": pa.timestamp("us")} | dict.fromkeys(asked, pa.float64())
    options = arrow_csv.ConvertOptions(column_types=types, include_columns=list(types))
    needed = instances[_covering(instances)]
    reading = in_threads(partial(_read_instance, options), needed["path"], cores())
    parts = list(track(reading, "Reading instances", len(needed)))
    table = pa.concat_tables(parts).to_pandas().rename(columns={"Timestamp": "time"})
    table["HARPNUM"] = needed["harpnum"].to_numpy().repeat([len(part) for part in parts])
    table = table.drop_duplicates(["HARPNUM", "time"]).assign(series=DEFINITIVE, NOAA_ARS="")
    table.attrs["name"] = "SWAN-SF"
    table.attrs["timezone"] = "UTC"
    return table


def _covering(instances: pd.DataFrame) -> np.ndarray:
    """Mark a subset of the instances that together hold every record, so that the others need not be read.

    A HARP's instances are slices of one time series, and each overlaps the next by eleven hours.
    """
    harps = instances["harpnum"].to_numpy()
    starts = timeline(harps, instances["start"].to_numpy())
    ends = timeline(harps, instances["end"].to_numpy())
    needed = np.zeros(len(instances), bool)
    reached = 0
    for place, (start, end) in enumerate(zip(starts, ends, strict=True)):
        next_covers_it = (
            place + 1 < len(starts) and starts[place + 1] <= max(reached, start) and ends[place + 1] >= end
        )
        if end > reached and not next_covers_it:
            needed[place], reached = True, end
    return needed


def _read_instance(options: arrow_csv.ConvertOptions, path: str) -> pa.Table:
    """Read the columns that `options` names from one instance's tab-separated file."""
    try:
        return arrow_csv.read_csv(
            pa.BufferReader(read_bytes(path)),
            arrow_csv.ReadOptions(use_threads=False),
            arrow_csv.ParseOptions(delimiter="\t"),
            options,
        )
    except pa.ArrowException as error:
        raise InputError(
            f"{path}: this is not a whole SWAN-SF instance ({str(error)[:80]!r}). Unpack the partition again."
        ) from error


def instance_cases(instances: pd.DataFrame, records: pd.DataFrame, target: Target) -> Cases:
    """Make a case of each instance. The case is issued at the instance's end, and sees only the instance's records."""
    if target.horizon_h != HORIZON_H:
        raise InputError(f"SWAN-SF's instances are labelled for {HORIZON_H} hours. Leave out `horizon_h=`.")
    made = timeline(records["harpnum"].to_numpy(), records["time"].to_numpy())
    harps = instances["harpnum"].to_numpy()
    first = np.searchsorted(made, timeline(harps, instances["start"].to_numpy()))
    last = np.searchsorted(made, timeline(harps, instances["end"].to_numpy()), side="right") - 1
    table = instances[["harpnum", "partition"]].assign(
        issue_time=instances["end"], series=records["series"][0], noaa_ars="", record=last, first_record=first
    )
    strongest_flux = class_flux(instances["strongest"].replace(_NO_FLARE, "A")).to_numpy()
    flared = reaches(strongest_flux, target.flare_class)
    if empty := (last < first).sum():
        warn(f"Left out {empty:,} of {len(table):,} instances, in which no record has all the keywords.")
    return Cases(Instances(table, Inputs(records)), flared.astype(np.float32), target)[first <= last]


def series_cases(records: pd.DataFrame, counts: pd.DataFrame, target: Target, every: pd.Timedelta) -> Cases:
    """Make cases from SWAN-SF's whole-HARP series, and label them from its columns of flare counts.

    `counts` is the same table as `records` before any record was left out, so that no flare is lost. A case whose
    window runs past the end of its HARP's series is left out.
    """
    if target.flare_class not in CLASSES:
        raise InputError(
            f"SWAN-SF's series count flares only by the letter of their class. For {target.flare_class}, give a flare "
            "list with `events=`."
        )
    samples = training_samples(Inputs(records), "harp", every)
    issued = timeline(samples.table["harpnum"].to_numpy(), samples.table["issue_time"].to_numpy())
    closes = issued + target.horizon_h * 3600
    made = timeline(counts["harpnum"].to_numpy(), counts["time"].to_numpy())
    strong_enough = FLARE_COUNTS[CLASSES.index(target.flare_class) :]
    flares = made[counts[strong_enough].sum(axis=1) > 0]
    flared = np.searchsorted(flares, closes, side="right") > np.searchsorted(flares, issued, side="right")
    is_first_of_harp = harp_starts(counts)
    end_of_each_harp = made[np.roll(is_first_of_harp, -1)]
    harp_of_sample = np.searchsorted(counts["harpnum"][is_first_of_harp], samples.table["harpnum"])
    is_complete = closes <= end_of_each_harp[harp_of_sample]
    return Cases(samples, flared.astype(np.float32), target)[is_complete]
