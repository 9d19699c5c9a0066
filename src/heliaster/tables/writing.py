"""Write a table in the format that its file's extension names."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from heliaster import __version__
from heliaster.core.files import PathLike, replacing
from heliaster.errors import OutputError
from heliaster.tables.zones import UTC, header_zone

FORMATS = (".csv", ".parquet", ".json", ".ecsv", ".fits", ".vot", ".xml")
OWN_PARQUET = b"heliaster.timezone"
"""The metadata key which says that a Parquet file's times are UTC, although their type carries no zone."""
_FITS_COLUMNS = 999
_ROWS_AT_ONCE = 200_000  # as text, a table takes several times its memory


def check_format(path: PathLike) -> str:
    """Return the extension of an output table's path, or raise an `OutputError` if no format has that extension."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise OutputError(
            f"{path}: the extension names an unknown format. End the name in one of {', '.join(FORMATS)}."
        )
    return suffix


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a table to a file, in the format that the file's extension names.

    A failure leaves any earlier file as it was. Times are written in UTC, and as ISO 8601 text in every format but
    Parquet. ECSV, FITS and VOTable files also get the units, the column descriptions and the model's identity that
    Heliaster's results carry in `DataFrame.attrs`.

    Parameters
    ----------
    frame
        The table. Its index is not written.
    path
        The file to write. Its name ends in .csv, .parquet, .json, .ecsv or .fits, or in .vot or .xml for a VOTable.

    Examples
    --------
    >>> write_table(pd.DataFrame({"teff": [5772.0]}), "sun.ecsv")
    """
    suffix = check_format(path)
    with replacing(path) as draft:
        if suffix == ".parquet":
            _write_parquet(frame, draft)
        elif suffix == ".csv":
            _write_csv(frame, draft)
        elif suffix == ".json":
            _write_json(_times_as_text(frame), draft)
        else:
            _write_with_astropy(_times_as_text(frame), draft, suffix)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    metadata = table.schema.metadata | {OWN_PARQUET: UTC}
    parquet.write_table(table.replace_schema_metadata(metadata), path)


def _write_csv(frame: pd.DataFrame, path: Path) -> None:
    # A table with no rows still gets its header.
    for start in range(0, max(len(frame), 1), _ROWS_AT_ONCE):
        rows = frame.iloc[start : start + _ROWS_AT_ONCE]
        rows = _escape_formulas(_times_as_text(rows))
        rows.to_csv(path, mode="a", header=start == 0, index=False, lineterminator="\n")


def _write_json(frame: pd.DataFrame, path: Path) -> None:
    # JSON has no NaN, so missing values become null.
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    path.write_text(json.dumps(records, default=str), encoding="utf-8")


def _text_columns(frame: pd.DataFrame) -> pd.Index:
    return frame.select_dtypes(["str", "object", "category"]).columns


def _times_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the table with each column of times as ISO 8601 text."""
    frame = frame.copy(deep=False)
    for column in frame.select_dtypes(["datetime", "datetimetz"]):
        # A Z would be untrue of JSOC's T_REC, which is TAI, and of a column whose name gives another zone.
        has_other_zone = column == "T_REC" or header_zone(str(column)).upper() not in ("", UTC)
        is_utc = frame[column].dt.tz is not None or not has_other_zone
        layout = "%Y-%m-%dT%H:%M:%SZ" if is_utc else "%Y-%m-%dT%H:%M:%S"
        codes, times = pd.factorize(pd.to_datetime(frame[column], utc=True), use_na_sentinel=False)
        frame[column] = times.strftime(layout).take(codes)
    return frame


def _escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each text that a spreadsheet would run as a formula, such as =SUM(A1)."""

    def escape(text: pd.Series) -> pd.Series:
        risky = text.str.match(r"[-+=@\t\r]") & ~text.str.fullmatch(r"[-+][\d.:eE+ -]*")
        return text.mask(risky, "'" + text) if risky.any() else text

    frame = frame.copy(deep=False)
    for column in _text_columns(frame):
        frame[column] = escape(frame[column].astype("str"))
    return frame.set_axis(escape(pd.Series(frame.columns, dtype="str")), axis=1)


def _write_with_astropy(frame: pd.DataFrame, path: Path, suffix: str) -> None:
    from astropy.io.fits.verify import VerifyWarning
    from astropy.table import Table

    def storable(text: pd.Series) -> np.ndarray:
        text = text.astype("str").fillna("")
        if suffix == ".fits":  # FITS holds only ASCII
            text = text.str.encode("ascii", "backslashreplace").str.decode("ascii")
        elif suffix != ".ecsv":  # XML holds no control characters
            text = text.str.replace(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", regex=True)
        return np.array(text.tolist(), dtype=str)

    frame = frame.rename(columns=lambda name: str(name) or "column")
    text_columns = _text_columns(frame)
    # The text columns are converted apart, and zeros hold their places meanwhile.
    without_text = frame.drop(columns=text_columns).reindex(columns=frame.columns, fill_value=0)
    table = Table.from_pandas(without_text)
    for column in text_columns:
        table[column] = storable(frame[column])
    for name, column in table.columns.items():
        column.unit = frame.attrs.get("units", {}).get(name)
        column.description = frame.attrs.get("descriptions", {}).get(name)
    identity = {"creator": f"heliaster {__version__}"} | frame.attrs.get("identity", {})
    if suffix == ".ecsv":
        table.meta = identity
        table.write(path, format="ascii.ecsv")
        return
    for column in table.itercols():
        if column.unit == "dex":  # neither FITS nor VOTable has such a unit
            column.unit, column.description = None, f"{column.description} (dex)"
    if suffix == ".fits":
        _adapt_to_fits(table)
        table.meta = {key.upper(): ascii(value)[1:-1] for key, value in identity.items()}
        # The standard only advises against spaces and punctuation in names.
        with warnings.catch_warnings(action="ignore", category=VerifyWarning):
            table.write(path, format="fits")
    else:
        _write_votable(table, identity, path)


def _write_votable(table: Any, identity: dict[str, str], path: Path) -> None:
    from astropy.io import votable

    # Names that are no XML identifiers are kept, and astropy warns that it makes up an ID beside them.
    with warnings.catch_warnings(action="ignore", category=votable.VOTableSpecWarning):
        document = votable.from_table(table)
        document.infos.extend(votable.tree.Info(name=name, value=value) for name, value in identity.items())
        document.to_xml(str(path))


def _adapt_to_fits(table: Any) -> None:
    """Escape and shorten column names and descriptions, since a header card holds 68 characters of ASCII."""
    if len(table.columns) > _FITS_COLUMNS:
        raise OutputError(
            f"A FITS table holds at most {_FITS_COLUMNS} columns, and this table has more. Write a .parquet or "
            ".ecsv file instead."
        )
    names: dict[str, str] = {}
    for column in table.itercols():
        name = ascii(column.name)[1:-1].replace("'", "_").strip()[:60] or "column"
        while name.lower() in names:
            name += "_"
        names[name.lower()] = name
        column.description = column.description and ascii(column.description)[1:-1]
    # Renaming in two steps keeps a new name from clashing with an old name that is still in use.
    temporary_names = [f"\0{position}" for position in range(len(table.colnames))]
    table.rename_columns(table.colnames, temporary_names)
    table.rename_columns(temporary_names, list(names.values()))
