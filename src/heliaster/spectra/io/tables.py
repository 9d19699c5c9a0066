"""Spectra in tables: one pixel to a row or, in Parquet, one spectrum to a row."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from heliaster.core.files import read_bytes, read_text
from heliaster.errors import InputError
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.spectrum import MAX_PIXELS, Spectrum, UnstatedMediumError, check_pixel_count
from heliaster.spectra.io.survey_files import MAX_FITS_BYTES, from_logarithm, velocity_of
from heliaster.tables import Table, parse_table, read_table

COLUMNS = {
    "wavelength": ("wave", "wl", "lambda", "lam"),
    "wavelength_air": ("wave_air", "air_wavelength"),
    "wavelength_vacuum": ("wave_vacuum", "wave_vac", "wavelength_vac", "vacuum_wavelength"),
    "loglam": (),
    "flux": ("intensity",),
    "ivar": ("inverse_variance", "invvar"),
    "flux_err": ("flux_error", "error", "err", "sigma", "uncertainty"),
    "mask": ("ormask", "andmask"),
    "file": ("filename",),
    **dict.fromkeys(("coeff0", "coeff1", "obsid", "ra", "dec", "z", "rv"), ()),
}
_SCALARS = ("coeff0", "coeff1", "ra", "dec", "z", "rv")
_PER_PIXEL = (
    "wavelength",
    "wavelength_air",
    "wavelength_vacuum",
    "loglam",
    "flux",
    "ivar",
    "flux_err",
    "mask",
)
_NUMBERS_ONLY = r"(?m)\A(?:\s*#[^\n]*\n)*\s*[-+.\d][-+.\deE]*([ \t,;]+)[-+.\deE]+[ \t]*$"


def read_pixel_table(file: str, medium: Medium | None, fwhm: float | None) -> Spectrum:
    """Read one spectrum from a table with a row for each pixel. Text with just two columns needs no header."""
    if file.lower().endswith(".parquet"):
        with _damage_reported(file):
            check_pixel_count(file, parquet.read_metadata(file).num_rows)
        table = read_table(file, COLUMNS)
    elif b"%ECSV" in read_bytes(file, MAX_FITS_BYTES)[:20]:
        table = read_table(file, COLUMNS)
    else:
        text = read_text(file, MAX_FITS_BYTES)
        if bare := re.match(_NUMBERS_ONLY, text[:100_000]):
            text = f"wavelength{bare[1]}flux\n" + re.sub(r"(?m)^#.*", "", text)
        table = parse_table(text, file, COLUMNS)
    table.require("flux")
    cells = {name: table.numbers(name).to_numpy() for name in _PER_PIXEL if name in table and name != "mask"}
    if not np.isfinite(cells.get("ivar", cells.get("flux_err", 0))).any():
        cells |= {"ivar": None, "flux_err": None}
    if "mask" in table:
        marks = table.text("mask").str.lower()
        cells["mask"] = (marks.notna() & ~marks.str.fullmatch(r"false|0([.,]0*)?")).to_numpy()
    return _spectrum(cells | {"file": file}, medium, fwhm)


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
        yield from table.iter_batches(min(rows, MAX_PIXELS // max(pixels, 1)), use_threads=False)


def read_flux_arrays(
    rows: pa.RecordBatch, file: str, first_row: int, medium: Medium | None, fwhm: float | None
) -> list[Spectrum]:
    """Read rows of a Parquet table. Without a `file` column, each is named by its table and row number."""
    with _damage_reported(file):
        frame = rows.to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    table = Table(file, read_table(frame, COLUMNS).frame)
    table.require("flux")
    columns = {name: table.frame[name].tolist() for name in _PER_PIXEL if name in table}
    columns |= {name: table.numbers(name).tolist() for name in _SCALARS if name in table}
    if "obsid" in table:
        columns["obsid"] = table.integers("obsid").to_numpy(object, na_value=None).tolist()
    names = pd.Series([f"{file}#{first_row + row + 1}" for row in range(len(table))])
    columns["file"] = (table.text("file").fillna(names) if "file" in table else names).tolist()

    def read(cells: dict[str, Any]) -> Spectrum:
        try:
            return _spectrum(cells, medium, fwhm)
        except UnstatedMediumError:
            raise
        except InputError as error:
            problem = str(error)
        except (TypeError, ValueError):
            problem = f"{cells['file']}: the row holds no arrays of numbers."
        return replace(Spectrum.unreadable(cells["file"], problem), obsid=cells.get("obsid"))

    return [read(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


@contextmanager
def _damage_reported(file: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{file}: the Parquet file is damaged or cut off. Fetch it again.") from error


def _spectrum(cells: dict[str, Any], medium: Medium | None, fwhm: float | None) -> Spectrum:
    wavelength, medium = _wavelength(cells, medium)
    ivar = cells.get("ivar")
    if ivar is None and cells.get("flux_err") is not None:
        error = np.asarray(cells["flux_err"], float)
        with np.errstate(all="ignore"):
            ivar = np.where(error > 0, error**-2, 0)
    details = {name: cells[name] for name in ("file", "obsid", "ra", "dec") if name in cells}
    rv = cells.get("rv", velocity_of(cells.get("z", np.nan)))
    return Spectrum.from_arrays(
        wavelength, cells["flux"], ivar, medium=medium, mask=cells.get("mask"), fwhm=fwhm, rv=rv, **details
    )


def _wavelength(cells: dict[str, Any], medium: Medium | None) -> tuple[Any, Medium | None]:
    """Return the wavelengths and their medium. A column's name outranks the option."""
    if "wavelength_vacuum" in cells:
        return cells["wavelength_vacuum"], "vacuum"
    if "wavelength_air" in cells:
        return cells["wavelength_air"], "air"
    if "wavelength" in cells:
        return cells["wavelength"], medium
    if "loglam" in cells:
        return from_logarithm(np.asarray(cells["loglam"])), medium
    if "coeff0" in cells and "coeff1" in cells:
        return from_logarithm(cells["coeff0"] + cells["coeff1"] * np.arange(len(cells["flux"]))), medium
    raise InputError(f"{cells['file']}: no column wavelength. Add it, in angstroms.")
