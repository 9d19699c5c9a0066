"""Read Parquet tables that hold a whole spectrum in each row, a few hundred rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from heliaster.errors import InputError
from heliaster.spectra.io.formats.file_arrays import FileArrays, velocity
from heliaster.spectra.io.formats.names import roles_of
from heliaster.spectra.io.instrument import NOISE, PER_PIXEL, Instrument
from heliaster.spectra.io.spectrum import MAX_PIXELS, Spectrum, check_pixel_count
from heliaster.tables import Table

_SHARED = ("wavelength", "loglam", "fwhm")  # rows that agree in these columns are read together


def count_flux_arrays(file: str) -> int:
    """Return the number of rows in a Parquet table that holds a spectrum in each row, or 0 for any other file."""
    if not file.lower().endswith(".parquet"):
        return 0
    try:
        with parquet.ParquetFile(file) as table:
            has_array_column = any(map(pa.types.is_nested, table.schema_arrow.types))
            return table.metadata.num_rows if has_array_column else 0
    except (pa.ArrowException, OSError, UnicodeError):
        return 0  # the table reader will report the damage


def flux_array_rows(file: str, rows: int) -> Iterator[pa.RecordBatch]:
    """Yield a Parquet table in batches of `rows` rows, or of fewer if the spectra are very long."""
    with damage_reported(file), parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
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
    """Return the spectrum in each of these `rows` of a Parquet table, which start at row number `first_row`.

    If the table has no column `file`, the spectra are named after the table and their row, as in stars.parquet#1.
    """
    labels = {
        name: label
        for name, label in roles_of(file, rows.schema.names, instrument).items()
        if name == "fwhm" or pa.types.is_nested(rows.schema.field(label).type) == (name in PER_PIXEL)
    }
    with damage_reported(file):
        named = pa.record_batch({name: rows[label] for name, label in labels.items()})
        table = Table(
            file, named.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get, use_threads=False)
        )
    table.require("magnitude" if "magnitude" in table else "flux")
    columns = {name: table.frame[name].tolist() for name in PER_PIXEL if name in table}
    if not columns.keys() & {"wavelength", "loglam"} and "coeff0" in table and "coeff1" in table:
        fluxes = columns.get("flux") or columns["magnitude"]
        solutions = zip(table.numbers("coeff0"), table.numbers("coeff1"), fluxes, strict=True)
        columns["loglam"] = [start + step * np.arange(np.size(flux)) for start, step, flux in solutions]
    cells = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    records = zip(cells, _details(table, labels, first_row), strict=True)
    alike = groupby(records, lambda record: _layout(record[0]))
    return [spectrum for _, group in alike for spectrum in _read_alike(list(group), labels, instrument)]


@contextmanager
def damage_reported(file: str) -> Iterator[None]:
    """Turn any error in reading the Parquet `file` into an `InputError` that names the file."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(
            f"{file}: this is not a whole Parquet file. It may be damaged or cut off, so save or download it again."
        ) from error


def _details(table: Table, labels: dict[str, str], first_row: int) -> list[dict[str, Any]]:
    """Return the `Spectrum` attributes of each row: its name and velocity, and any position, date and obsid."""
    names = pd.Series([f"{table.name}#{first_row + row + 1}" for row in range(len(table))])
    numbers: dict[str, Any] = table.numbers_of(
        [name for name in ("ra", "dec", "mjd", "rv", "z") if name in table]
    )
    known = {name: values.tolist() for name, values in numbers.items() if name in ("ra", "dec", "mjd")}
    known["file"] = (table.text("file").fillna(names) if "file" in table else names).tolist()
    known["rv"] = np.broadcast_to(velocity(numbers, labels), len(table)).tolist()
    if "obsid" in table:
        known["obsid"] = table.integers("obsid").to_numpy(object, na_value=None).tolist()
    return [dict(zip(known, row, strict=True)) for row in zip(*known.values(), strict=True)]


def _layout(cells: dict[str, Any]) -> list[Any]:
    """Return a key that is equal for rows with the same wavelengths, resolution and kinds of noise column."""
    noises = (np.asarray(cells[name]) for name in NOISE if name in cells)
    pixels = [np.asarray(cells[name]).tobytes() for name in _SHARED if name in cells]
    return [pixels, [noise.dtype.kind in "fiu" and (noise > 0).any() for noise in noises]]


def _read_alike(
    records: list[tuple[Any, Any]], labels: dict[str, str], instrument: Instrument
) -> list[Spectrum]:
    """Read rows that have the same `_layout` in one step. Each record is a row's arrays and its `_details`.

    If that fails, the rows are read one at a time, so that a bad row does not spoil the others.
    """
    first_cells, first_details = records[0]
    name = first_details["file"]
    try:
        arrays = {}
        for role in first_cells:
            column = [cells[role] for cells, _ in records]
            if any(cell is not None for cell in column):
                arrays[role] = _stacked(column[:1] if role in _SHARED else column)
        together = FileArrays(name, arrays, labels)
        observed = together.observed(arrays, together.wavelength(instrument)[0])
        return observed.spectra(instrument, [details for _, details in records])
    except (TypeError, ValueError, LookupError) as error:
        if len(records) > 1:
            return [spectrum for record in records for spectrum in _read_alike([record], labels, instrument)]
        if isinstance(error, InputError):
            problem = str(error)
        else:
            problem = (
                f"{name}: this row of the table holds no arrays of numbers. Check its wavelengths and flux."
            )
        return [replace(Spectrum.unreadable(name, problem), obsid=first_details.get("obsid"))]


def _stacked(cells: list[Any]) -> np.ndarray:
    """Stack the arrays of several rows into floats (rows, pixels). Raise a TypeError if they are not numbers."""
    stack = np.array(cells)
    if stack.dtype.kind not in "bfiu":
        raise TypeError
    return stack.astype(np.result_type(stack, np.float32), copy=False).reshape(len(cells), -1)
