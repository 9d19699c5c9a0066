"""Spectra in text, ECSV, VOTable and Parquet tables, with one pixel to a row."""

import io
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import parquet

from heliaster.core.files import decode, read_bytes
from heliaster.errors import InputError
from heliaster.spectra.io.formats import text
from heliaster.spectra.io.formats.columns import PER_PIXEL, Cells, Header, chosen_names
from heliaster.spectra.io.formats.flux_arrays import damage_reported
from heliaster.spectra.io.spectrum import Instrument, Spectrum, check_pixel_count
from heliaster.tables import Table

MAX_TEXT_BYTES = 2**26


def read_pixel_table(file: str, instrument: Instrument) -> list[Spectrum]:
    """Read a table with a row for each pixel."""
    if file.lower().endswith(".parquet"):
        with damage_reported(file):
            check_pixel_count(file, parquet.read_metadata(file).num_rows)
            frame = parquet.read_table(file).to_pandas(ignore_metadata=True)
        labels = chosen_names(file, list(frame), instrument)
        table = Table(file, pd.DataFrame({name: frame[label] for name, label in labels.items()}))
        return _of_table(table, labels).read(instrument)
    content = read_bytes(file, MAX_TEXT_BYTES)
    if b"%ECSV" in content[:20] or b"<VOTABLE" in content[:1000]:
        columns, units, header = _described_table(file, content)
        labels = chosen_names(file, list(columns), instrument)
        return cells_of_columns(file, labels, columns, units, header).read(instrument)
    return _of_table(*text.parse(file, decode(content, file), instrument)).read(instrument)


def cells_of_columns(
    file: str, labels: dict[str, str], columns: dict[str, Any], units: dict[str, Any], header: Header
) -> Cells:
    """Pick the arrays that a spectrum needs from typed columns, each with its declared unit or None."""
    arrays = {
        name: _numbers(file, name, columns[label])
        for name, label in labels.items()
        if name in (*PER_PIXEL, "rv", "z")
    }
    return Cells(
        file,
        arrays,
        {name: f"{label} ({units[label]})" if units[label] else label for name, label in labels.items()},
        header,
    )


def _numbers(file: str, name: str, column: Any) -> np.ndarray:
    try:
        if np.asarray(column).dtype == object:  # FITS's arrays of variable length
            column = np.stack(list(column))
        return np.ma.array(np.asarray(column, float), mask=np.ma.getmask(column)).filled(np.nan)
    except ValueError as error:
        raise InputError(f"{file}: the column {name} does not hold numbers. Check the file.") from error


def _described_table(file: str, content: bytes) -> tuple[dict[str, Any], dict[str, Any], Header]:
    from astropy.table import Table as AstropyTable

    try:
        if b"%ECSV" in content[:20]:
            table = AstropyTable.read(decode(content, file).split("\n"), format="ascii.ecsv")
        else:
            table = AstropyTable.read(io.BytesIO(content), format="votable", table_id=0)
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(
            f"{file}: the table cannot be read ({str(error).splitlines()[0]}). Save it again."
        ) from error
    header = Header.of({str(key).upper(): value for key, value in table.meta.items()})
    return (
        dict(table.columns),
        {name: getattr(column, "unit", None) for name, column in table.columns.items()},
        header,
    )


def _of_table(table: Table, labels: dict[str, str]) -> Cells:
    names = [name for name in (*PER_PIXEL, "rv", "z") if name in table and name != "mask"]
    arrays = {name: table.numbers(name).to_numpy() for name in names}
    if "mask" in table:
        marks = table.text("mask").str.lower()
        arrays["mask"] = (marks.notna() & ~marks.str.fullmatch(r"f(alse)?|0([.,]0*)?(e[-+]0+)?")).to_numpy()
    return Cells(table.name, arrays, labels)
