"""Spectra in text, ECSV, VOTable and Parquet tables: one pixel to a row or, in Parquet, one spectrum to a row."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from heliaster.core.files import decode, read_bytes
from heliaster.errors import InputError
from heliaster.spectra.io.formats import text
from heliaster.spectra.io.formats.columns import NOISE, PER_PIXEL, Cells, Header, chosen_names, velocity
from heliaster.spectra.io.spectrum import MAX_PIXELS, Instrument, Spectrum, check_pixel_count
from heliaster.tables import Table

MAX_TEXT_BYTES = 2**26
_SHARED = ("wavelength", "loglam", "fwhm")
_SCALARS = ("coeff0", "coeff1", "ra", "dec", "z", "rv")


def read_pixel_table(file: str, instrument: Instrument) -> list[Spectrum]:
    """Read a table with a row for each pixel."""
    if file.lower().endswith(".parquet"):
        with _damage_reported(file):
            check_pixel_count(file, parquet.read_metadata(file).num_rows)
            frame = parquet.read_table(file).to_pandas(ignore_metadata=True)
        labels = chosen_names(file, list(frame), instrument)
        return _of_table(
            Table(file, frame[list(labels.values())].set_axis(list(labels), axis=1)), labels
        ).read(instrument)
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
    return dict(table.columns), {name: column.unit for name, column in table.columns.items()}, header


def _of_table(table: Table, labels: dict[str, str]) -> Cells:
    names = [name for name in (*PER_PIXEL, "rv", "z") if name in table and name != "mask"]
    arrays = {name: table.numbers(name).to_numpy() for name in names}
    if "mask" in table:
        marks = table.text("mask").str.lower()
        arrays["mask"] = (marks.notna() & ~marks.str.fullmatch(r"f(alse)?|0([.,]0*)?(e[-+]0+)?")).to_numpy()
    return Cells(table.name, arrays, labels)


def count_flux_arrays(file: str) -> int:
    """Return the rows of a Parquet table that has a spectrum in each, and zero for any other file."""
    if not file.lower().endswith(".parquet"):
        return 0
    try:
        with parquet.ParquetFile(file) as table:
            return table.metadata.num_rows * any(
                pa.types.is_nested(field.type) for field in table.schema_arrow
            )
    except (pa.ArrowException, OSError, UnicodeError):
        return 0  # the other reader will say what is wrong


def flux_array_rows(file: str, rows: int) -> Iterator[pa.RecordBatch]:
    """Stream a Parquet table, `rows` at a time or, if its spectra are long, fewer."""
    with _damage_reported(file), parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        pixels = max(
            group.column(place).num_values // max(group.num_rows, 1)
            for group in groups
            for place in range(group.num_columns)
        )
        check_pixel_count(file, pixels)
        yield from table.iter_batches(min(rows, MAX_PIXELS // max(pixels, 1)))


def read_flux_arrays(
    rows: pa.RecordBatch, file: str, first_row: int, instrument: Instrument
) -> list[Spectrum]:
    """Read rows of a Parquet table. Without a `file` column, each is named by its table and row number."""
    labels = chosen_names(file, rows.schema.names, instrument)
    with _damage_reported(file):
        frame = rows.select(list(labels.values())).to_pandas(
            ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get, use_threads=False
        )
    table = Table(file, frame.set_axis(list(labels), axis=1))
    table.require("flux")
    scalars = {name: table.numbers(name).to_numpy() for name in _SCALARS if name in table}
    names = pd.Series([f"{file}#{first_row + row + 1}" for row in range(len(table))])
    known: dict[str, list[Any]] = {name: scalars[name].tolist() for name in ("ra", "dec") if name in scalars}
    known["file"] = (table.text("file").fillna(names) if "file" in table else names).tolist()
    known["rv"] = np.broadcast_to(velocity(scalars, labels), len(table)).tolist()
    if "obsid" in table:
        known["obsid"] = table.integers("obsid").to_numpy(object, na_value=None).tolist()
    details = [dict(zip(known, row, strict=True)) for row in zip(*known.values(), strict=True)]
    columns = {name: table.frame[name].tolist() for name in PER_PIXEL if name in table}
    if not columns.keys() & {"wavelength", "loglam"} and scalars.keys() >= {"coeff0", "coeff1"}:
        lines = zip(scalars["coeff0"], scalars["coeff1"], columns["flux"], strict=True)
        columns["loglam"] = [start + step * np.arange(np.size(flux)) for start, step, flux in lines]

    def read(places: list[int]) -> list[Spectrum]:
        """Rows that share their pixels are resampled together. If that fails, each gets its own verdict."""
        first = details[places[0]]
        try:
            arrays = {
                name: _stacked([cells[row] for row in places[: 1 if name in _SHARED else None]])
                for name, cells in columns.items()
            }
            cells = Cells(
                first["file"], {name: values for name, values in arrays.items() if values is not None}, labels
            )
            return cells.observed(cells.arrays, cells.wavelength()[0]).spectra(
                instrument, [details[row] for row in places]
            )
        except (TypeError, ValueError, LookupError) as error:
            if len(places) > 1:
                return [spectrum for row in places for spectrum in read([row])]
            problem = (
                str(error)
                if isinstance(error, InputError)
                else f"{first['file']}: the row holds no arrays of numbers."
            )
            return [replace(Spectrum.unreadable(first["file"], problem), obsid=first.get("obsid"))]

    def pixels(row: int) -> list[Any]:
        shared = [np.asarray(columns[name][row]).tobytes() for name in _SHARED if name in columns]
        return [shared, [_holds_noise(columns[name][row]) for name in NOISE if name in columns]]

    return [spectrum for _, places in groupby(range(len(table)), pixels) for spectrum in read(list(places))]


def _holds_noise(cell: Any) -> bool:
    return isinstance(cell, np.ndarray) and cell.dtype.kind in "fiu" and bool((cell > 0).any())


def _stacked(cells: list[Any]) -> np.ndarray | None:
    if all(cell is None for cell in cells):
        return None
    stack = np.array(cells)
    return stack.astype(np.result_type(stack, np.float32), casting="safe", copy=False).reshape(len(cells), -1)


@contextmanager
def _damage_reported(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{file}: not a whole Parquet file. Save or fetch it again.") from error
