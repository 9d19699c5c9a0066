"""Parquet tables with a whole spectrum in each row, streamed a few hundred rows at a time."""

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
from heliaster.spectra.io.formats.cells import Cells, velocity
from heliaster.spectra.io.formats.names import roles_of
from heliaster.spectra.io.instrument import NOISE, PER_PIXEL, Instrument
from heliaster.spectra.io.spectrum import MAX_PIXELS, Spectrum, check_pixel_count
from heliaster.tables import Table

_SHARED = ("wavelength", "loglam", "fwhm")


def count_flux_arrays(file: str) -> int:
    """Return the rows of a Parquet table that has a spectrum in each, and zero for any other file."""
    if not file.lower().endswith(".parquet"):
        return 0
    try:
        with parquet.ParquetFile(file) as table:
            return table.metadata.num_rows * any(map(pa.types.is_nested, table.schema_arrow.types))
    except (pa.ArrowException, OSError, UnicodeError):
        return 0  # the other reader will say what is wrong


def flux_array_rows(file: str, rows: int) -> Iterator[pa.RecordBatch]:
    """Stream a Parquet table, `rows` at a time or, if its spectra are long, fewer."""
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
    """Read rows of a Parquet table. Without a `file` column, each is named by its table and row number."""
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
        lines = zip(table.numbers("coeff0"), table.numbers("coeff1"), fluxes, strict=True)
        columns["loglam"] = [start + step * np.arange(np.size(flux)) for start, step, flux in lines]
    cells = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    records = zip(cells, _details(table, labels, first_row), strict=True)
    alike = groupby(records, lambda record: _layout(record[0]))
    return [spectrum for _, group in alike for spectrum in _read_alike(list(group), labels, instrument)]


@contextmanager
def damage_reported(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{file}: not a whole Parquet file. Save or fetch it again.") from error


def _details(table: Table, labels: dict[str, str], first_row: int) -> list[dict[str, Any]]:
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
    """Return what rows must share to be resampled together: their pixels, and which noise they state."""
    noises = (np.asarray(cells[name]) for name in NOISE if name in cells)
    pixels = [np.asarray(cells[name]).tobytes() for name in _SHARED if name in cells]
    return [pixels, [noise.dtype.kind in "fiu" and (noise > 0).any() for noise in noises]]


def _read_alike(
    records: list[tuple[Any, Any]], labels: dict[str, str], instrument: Instrument
) -> list[Spectrum]:
    """Read rows of one layout. If that fails, each gets its own verdict."""
    first, details = records[0]
    try:
        arrays = {
            name: _stacked([cells[name] for cells, _ in records[: 1 if name in _SHARED else None]])
            for name in first
            if any(cells[name] is not None for cells, _ in records)
        }
        together = Cells(details["file"], arrays, labels)
        observed = together.observed(arrays, together.wavelength(instrument)[0])
        return observed.spectra(instrument, [known for _, known in records])
    except (TypeError, ValueError, LookupError) as error:
        if len(records) > 1:
            return [spectrum for record in records for spectrum in _read_alike([record], labels, instrument)]
        problem = (
            error if isinstance(error, InputError) else f"{details['file']}: it holds no arrays of numbers."
        )
        return [replace(Spectrum.unreadable(details["file"], str(problem)), obsid=details.get("obsid"))]


def _stacked(cells: list[Any]) -> np.ndarray:
    stack = np.array(cells)
    if stack.dtype.kind not in "bfiu":
        raise TypeError
    return stack.astype(np.result_type(stack, np.float32), copy=False).reshape(len(cells), -1)
