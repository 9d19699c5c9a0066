"""Read spectra from text, ECSV, VOTable and Parquet tables that have a row for each pixel."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pyarrow import parquet

from heliaster.core.files import read_bytes
from heliaster.core.progress import without_input_notes
from heliaster.errors import InputError
from heliaster.spectra.io.formats.file_arrays import NUMERIC_ROLES, FileArrays
from heliaster.spectra.io.formats.flux_arrays import damage_reported
from heliaster.spectra.io.formats.gaia import read_rvs
from heliaster.spectra.io.formats.header import Header
from heliaster.spectra.io.formats.names import COLUMNS, roles_of
from heliaster.spectra.io.formats.unnamed import arrays_of_table
from heliaster.spectra.io.instrument import WAVELENGTHS, Instrument
from heliaster.spectra.io.spectrum import Spectrum, check_pixel_count
from heliaster.tables import Choices, choice, parse_table
from heliaster.tables.reading import astropy_table_or_text

MAX_TEXT_BYTES = 2**26


class CatalogueError(InputError):
    """A table that was given as a spectrum is a catalogue: its rows are stars or files, not pixels."""


def read_pixel_table(file: str, instrument: Instrument) -> list[Spectrum]:
    """Read the spectrum in a text, ECSV, VOTable or Parquet table that has a row for each pixel."""
    if file.lower().endswith(".parquet"):
        with damage_reported(file):
            check_pixel_count(file, parquet.read_metadata(file).num_rows)
            stored = parquet.read_table(file)
        columns = dict(zip(stored.column_names, stored.columns, strict=True))
        return _read_typed(file, columns, {}, Header(), instrument)
    stored = astropy_table_or_text(read_bytes(file, MAX_TEXT_BYTES), file)
    if isinstance(stored, str):
        return _read_text(file, stored, instrument)
    units = {name: getattr(column, "unit", None) for name, column in stored.columns.items()}
    header = Header.of({str(key).upper(): value for key, value in stored.meta.items()})
    return _read_typed(file, dict(stored.columns), units, header, instrument)


def arrays_of_columns(
    file: str, roles: dict[str, str], columns: Mapping[str, Any], units: Mapping[str, Any], header: Header
) -> FileArrays:
    """Collect the numeric `columns` of a table under their roles.

    `roles` gives the column name for each role, and `units` gives the unit of each column that declares one.
    """
    arrays = {
        role: _numbers(file, role, columns[label]) for role, label in roles.items() if role in NUMERIC_ROLES
    }
    labels = {
        role: f"{label} ({units[label]})" if units.get(label) else label for role, label in roles.items()
    }
    return FileArrays(file, arrays, labels, header)


def _read_typed(
    file: str, columns: dict[str, Any], units: dict[str, Any], header: Header, instrument: Instrument
) -> list[Spectrum]:
    """Read a table whose format stores the types of its columns, as ECSV, VOTable and Parquet do."""
    if spectra := read_rvs(file, columns, instrument):
        return spectra
    _refuse_catalogue(file, list(columns))
    roles = roles_of(file, list(columns), instrument)
    return arrays_of_columns(file, roles, columns, units, header).read(instrument)


def _read_text(file: str, text: str, instrument: Instrument) -> list[Spectrum]:
    """Read a plain-text table, with or without a header line."""
    choices = Choices(instrument.pixel_columns)
    with without_input_notes():
        table = parse_table(text, file, COLUMNS, choices, headerless=True)
    columns = {table.header(column): column for column in table.frame}
    if "flux_error" in columns:
        cells = {label: table.frame[column].to_numpy() for label, column in columns.items()}
        if spectra := read_rvs(file, cells, instrument):
            return spectra
    _refuse_catalogue(file, list(columns))
    return arrays_of_table(table, Header()).read(instrument)


def _refuse_catalogue(file: str, labels: Sequence[str]) -> None:
    """Raise a `CatalogueError` if a table has a column of file names or obsids, but no column of wavelengths."""
    roles = roles_of(file, labels, Instrument())
    if roles.keys() & {"file", "obsid"} and not roles.keys() & WAVELENGTHS:
        raise CatalogueError(
            f"{file}: this table lists files or obsids, so it is a catalogue, not a spectrum. Give a catalogue with "
            "`catalogue=` when you measure, or with `labels=` when you train or evaluate."
        )


def _numbers(file: str, role: str, column: Any) -> np.ndarray:
    """Return a column as floats, with NaN for masked cells."""
    try:
        if np.asarray(column).dtype == object:  # FITS's arrays of variable length
            column = np.stack(list(column))
        return np.ma.array(np.asarray(column, float), mask=np.ma.getmask(column)).filled(np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{file}: the column that was read as {role} does not hold numbers. Choose another with {choice(role)}."
        ) from error
