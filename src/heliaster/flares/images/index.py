"""List image files with their regions and times, and pair the images with SHARP records."""

import logging
import os
from pathlib import Path

import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.noaa import explode_regions, region_lists
from heliaster.flares.data.series import series_of
from heliaster.flares.data.sharp import COLUMNS, HARP, STEP, record_times
from heliaster.flares.data.sharp.keys import has_times
from heliaster.flares.data.sources import Sources
from heliaster.flares.images.locations import IMAGE_SUFFIXES, file_name, find_images
from heliaster.flares.images.names import parse_names
from heliaster.tables import Choices, Table, TableSource, read_table
from heliaster.tables.zones import tai_to_utc

log = logging.getLogger(__name__)

_INDEX_COLUMNS = {"file": ["image", "path", "file_name"]} | {
    column: COLUMNS[column] for column in ("HARPNUM", "NOAA_ARS", "T_REC", "time", "series")
}


def list_images(sources: Sources, choices: Choices | None = None) -> pd.DataFrame:
    """List the images in files, folders, zip files and index tables, without decoding them.

    Returns
    -------
    A table with one row for each image, and the columns `image` (its location), `series` (NaN if unknown),
    `harpnum` (NA if the image names no HARP), `noaa_ars` (such as "13664,13668", or "" if it names no NOAA region)
    and `time` (UTC).
    """
    several = [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else sources
    if not len(several):
        raise InputError("No images were given. Name a folder, a zip file or an index table.")
    return pd.concat([_list_source(source, choices) for source in several], ignore_index=True)


def read_images(
    records: pd.DataFrame | None, sources: Sources, choices: Choices | None = None
) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    """List the images, and assign each to its HARP's records, to its NOAA regions, or to both.

    Returns
    -------
    records : the SHARP records, with a column `image` added if any image belongs to one of their HARPs.
    region_images : one row for each image and NOAA region, sorted by time, with the columns `image`, `noaa_ars`
        and `time`. It is None if no image names a NOAA region.
    """
    images = list_images(sources, choices)
    rows, numbers = explode_regions(images["noaa_ars"])
    if not len(rows):
        if records is None:
            raise InputError(
                "These images name only HARPs, and no SHARP records are given. Give `sharp=`, or an index table "
                "with a column noaa_ar."
            )
        return _with_harp_images(records, images, required=True), None
    region_images = images[["image", "time"]].take(rows).assign(noaa_ars=numbers.astype(str))
    if records is not None:
        records = _with_harp_images(records, images, required=False)
    return records, region_images.sort_values("time", kind="stable", ignore_index=True)


def attach_images(records: pd.DataFrame, sources: Sources, choices: Choices | None = None) -> pd.DataFrame:
    """Add the column `image` to SHARP records. It holds the location of the HARP's latest image, or NaN.

    A record gets an image only if the image is less than 96 minutes older than the record, and not newer.
    """
    return _with_harp_images(records, list_images(sources, choices), required=True)


def _with_harp_images(records: pd.DataFrame, listed: pd.DataFrame, required: bool) -> pd.DataFrame:
    """Give each record its image from the table `listed`. If `required`, finding no pair at all is an error."""
    images = listed.loc[listed["harpnum"].notna(), ["image", *HARP, "time"]]
    if images["series"].isna().any():
        if records["series"].nunique() > 1:
            raise InputError(
                "The records come from both SHARP series, which number their HARPs differently, and the index of "
                "the images names no series. Add a column `series` to the index, with nrt or definitive."
            )
        images["series"] = images["series"].fillna(records["series"].iloc[0])
    wanted = records[[*HARP, "time"]].reset_index(drop=True).sort_values("time")
    images = images.astype(wanted.dtypes.to_dict()).sort_values("time", kind="stable")
    greatest_age = STEP - pd.Timedelta(minutes=1)
    found = pd.merge_asof(wanted, images, on="time", by=HARP, tolerance=greatest_age)["image"]
    if found.notna().any():
        log.info(f"Paired {found.nunique():,} of {len(listed):,} images with {found.count():,} records.")
        return records.assign(image=found.set_axis(wanted.index).sort_index().set_axis(records.index))
    if required:
        raise InputError(
            f"{listed['image'].iloc[0]}: no image, such as this one, has a SHARP record of the same "
            "series and HARP within the 96 minutes after the image. Give the SHARP records of these images."
        )
    return records


def _list_source(source: TableSource, choices: Choices | None) -> pd.DataFrame:
    """List the images of one folder, zip file, image file or index table."""
    if isinstance(source, pd.DataFrame):
        return _list_table(read_table(source, _INDEX_COLUMNS, choices), Path())
    if Path(source).is_file() and not str(source).lower().endswith((*IMAGE_SUFFIXES, ".zip")):
        return _list_table(read_table(source, _INDEX_COLUMNS, choices), Path(source).parent)
    return _list_by_file_name(pd.Series(find_images(source), dtype="str"), str(source))


def _list_by_file_name(locations: pd.Series, name: str) -> pd.DataFrame:
    """List the line-of-sight magnetograms among `locations`, with the HARP and time that their file names give."""
    names = parse_names(locations)
    named = names["T_REC"].notna()
    wanted = named & _is_magnetogram(names)
    if not wanted.any():
        raise InputError(
            f"{name}: no image has a name like hmi.sharp_cea_720s.377.20110215_020000_TAI.magnetogram.fits. "
            "For other names, give an index table with the columns file, time, and HARPNUM or noaa_ar."
        )
    if not named.all():
        warn(
            f"{name}: {(~named).sum():,} images were skipped, because their file names give no HARP and time."
        )
    names = names[wanted]
    return pd.DataFrame(
        {
            "image": locations[wanted],
            "series": names["series"],
            "harpnum": names["HARPNUM"],
            "noaa_ars": "",
            "time": tai_to_utc(names["T_REC"]),
        }
    )


def _is_magnetogram(names: pd.DataFrame) -> pd.Series:
    return names["segment"].fillna("magnetogram").str.lower() == "magnetogram"


def _list_table(table: Table, folder: Path) -> pd.DataFrame:
    """List the images that an index table names. Their paths are relative to `folder`."""
    table.require("file", remedy="An index table must name an image file in each row.")
    rows_with_file = table.frame[table.text("file").notna()].reset_index(drop=True)
    table = Table(table.name, rows_with_file, choices=table.choices)
    if not len(table):
        raise InputError(f"{table.name}: the index table names no image. Fill in its column `file`.")
    locations = locate(table.text("file"), folder)
    names = parse_names(locations)
    names_regions = "NOAA_ARS" in table
    identifies_images = ("HARPNUM" in table or names_regions) and has_times(table)
    if names["T_REC"].notna().any() and not identifies_images:
        named = _list_by_file_name(locations, table.name)
        return named.assign(noaa_ars=region_lists(table, "NOAA_ARS")) if names_regions else named
    if not names_regions:
        table.require(
            "HARPNUM", remedy="Give each image's HARP in that column, or its NOAA region in a column noaa_ar."
        )
    times = record_times(table)
    harps = table.integers("HARPNUM") if "HARPNUM" in table else names["HARPNUM"]
    regions = region_lists(table, "NOAA_ARS", times) if names_regions else ""
    if (nameless := harps.isna() & (regions == "")).any():
        column = "NOAA_ARS" if names_regions else "HARPNUM"
        table.refuse(column, nameless, "is missing. Name the image's HARP or NOAA region, or remove the row.")
    images = {
        "image": locations,
        "series": series_of(table, None) if "series" in table else names["series"],
        "harpnum": harps.astype("Int64"),
        "noaa_ars": regions,
        "time": times,
    }
    if "time" in table:
        # An image taken after its row's T_REC was not yet available at T_REC, so the later time counts.
        # The minute allows for the difference between TAI and UTC.
        images["time"] = images["time"].clip(lower=table.times("time") - pd.Timedelta(minutes=1))
    return pd.DataFrame(images)[_is_magnetogram(names)]


def locate(files: pd.Series, folder: Path) -> pd.Series:
    """Return the locations of `files`, which are paths relative to `folder` or members of a zip file in `folder`."""
    paths = pd.Series([str(folder / file.replace("\\", "/")) for file in files], files.index, dtype="str")
    absent = ~paths.map(os.path.exists) & ~paths.str.contains(r"(?i)\.zip/")
    if not absent.any():
        return paths
    members = pd.Series(
        [member for archive in sorted(folder.glob("*.zip")) for member in find_images(archive)], dtype="str"
    )
    # A file name that several members share does not say which of them is meant.
    by_name = members.set_axis(members.map(file_name))
    by_name = by_name[~by_name.index.duplicated(keep=False)]
    return paths.mask(absent, paths.map(file_name).map(by_name).astype("str")).fillna(paths)
