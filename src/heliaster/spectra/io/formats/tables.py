"""Spectra in text, ECSV, VOTable and Parquet tables, with one pixel to a row."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pyarrow import parquet

from heliaster.core.files import decode, read_bytes
from heliaster.core.progress import without_input_notes
from heliaster.errors import InputError
from heliaster.spectra.io.formats import unnamed
from heliaster.spectra.io.formats.cells import Cells
from heliaster.spectra.io.formats.flux_arrays import damage_reported
from heliaster.spectra.io.formats.gaia import RVS_COLUMNS, read_rvs
from heliaster.spectra.io.formats.header import Header
from heliaster.spectra.io.formats.names import COLUMNS, chosen_first, roles_of
from heliaster.spectra.io.instrument import FLUXES, NOISE, PER_PIXEL, WAVELENGTHS, Instrument
from heliaster.spectra.io.spectrum import Spectrum, check_pixel_count
from heliaster.tables import Choices, Table, choice, parse_table

MAX_TEXT_BYTES = 2**26
_NUMERIC_ROLES = (*PER_PIXEL, "rv", "z")


class CatalogueError(InputError):
    """A table lists stars or files, and not the pixels of a spectrum."""


def read_pixel_table(file: str, instrument: Instrument) -> list[Spectrum]:
    """Read a table with a row for each pixel."""
    if file.lower().endswith(".parquet"):
        with damage_reported(file):
            check_pixel_count(file, parquet.read_metadata(file).num_rows)
            stored = parquet.read_table(file)
        columns = dict(zip(stored.column_names, stored.columns, strict=True))
        return _read_typed(file, columns, {}, Header(), instrument)
    content = read_bytes(file, MAX_TEXT_BYTES)
    if b"%ECSV" in content[:20] or b"<VOTABLE" in content[:1000]:
        return _read_typed(file, *_described_table(file, content), instrument)
    text = decode(content, file)
    return _gaia_text(file, text, instrument) or _text_cells(file, text, instrument).read(instrument)


def cells_of_columns(
    file: str, roles: dict[str, str], columns: Mapping[str, Any], units: Mapping[str, Any], header: Header
) -> Cells:
    """Pick the arrays of `roles` from typed columns. `units` holds the unit of each column that declares one."""
    arrays = {
        role: _numbers(file, role, columns[label]) for role, label in roles.items() if role in _NUMERIC_ROLES
    }
    labels = {
        role: f"{label} ({units[label]})" if units.get(label) else label for role, label in roles.items()
    }
    return Cells(file, arrays, labels, header)


def _read_typed(
    file: str, columns: dict[str, Any], units: dict[str, Any], header: Header, instrument: Instrument
) -> list[Spectrum]:
    if spectra := read_rvs(file, columns, instrument):
        return spectra
    _refuse_catalogue(file, list(columns))
    roles = roles_of(file, list(columns), instrument)
    return cells_of_columns(file, roles, columns, units, header).read(instrument)


def _gaia_text(file: str, text: str, instrument: Instrument) -> list[Spectrum] | None:
    if "flux_error" not in text[:1000]:
        return None
    table = parse_table(text, file, dict.fromkeys(RVS_COLUMNS, ()))
    columns = {}
    for name in table.headers:
        numbers = None if name == "source_id" else table.plain_numbers(name)
        columns[name] = (table.frame[name] if numbers is None else numbers).to_numpy()
    return read_rvs(file, columns, instrument)


def _refuse_catalogue(file: str, labels: Sequence[str]) -> None:
    roles = roles_of(file, labels, Instrument())
    if roles.keys() & {"file", "obsid"} and not roles.keys() & WAVELENGTHS:
        raise CatalogueError(f"{file}: this is a catalogue, not a spectrum. Give it as `catalogue=`.")


def _numbers(file: str, role: str, column: Any) -> np.ndarray:
    try:
        if np.asarray(column).dtype == object:  # FITS's arrays of variable length
            column = np.stack(list(column))
        return np.ma.array(np.asarray(column, float), mask=np.ma.getmask(column)).filled(np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(f"{file}: the column {role} does not hold numbers. Check the file.") from error


def _described_table(file: str, content: bytes) -> tuple[dict[str, Any], dict[str, Any], Header]:
    """Return the columns, their units and the metadata of an ECSV file or a VOTable."""
    from astropy.table import Table as AstropyTable

    try:
        if b"%ECSV" in content[:20]:
            table = AstropyTable.read(decode(content, file).split("\n"), format="ascii.ecsv")
        else:
            table = AstropyTable.read(io.BytesIO(content), format="votable", table_id=0)
    except (ValueError, TypeError, LookupError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file}: the table cannot be read ({cause}). Save it again.") from error
    units = {name: getattr(column, "unit", None) for name, column in table.columns.items()}
    return (
        dict(table.columns),
        units,
        Header.of({str(key).upper(): value for key, value in table.meta.items()}),
    )


def _text_cells(file: str, text: str, instrument: Instrument) -> Cells:
    choices = Choices(instrument.pixel_columns)
    with without_input_notes():
        table = parse_table(text, file, COLUMNS, choices, headerless=True)
    all_labels = [table.header(column) for column in table.frame]
    _refuse_catalogue(file, all_labels)
    labels = chosen_first(file, table.headers, all_labels, choices)
    arrays = {role: _text_column(table, role) for role in labels if role in _NUMERIC_ROLES}
    lacking = [kind[0] for kind in (WAVELENGTHS, FLUXES) if not arrays.keys() & kind]
    if not lacking and table.has_header:
        return Cells(file, arrays, labels)

    # The columns without a known name fill the roles that are left, in order.
    spare = [column for column in table.unused if not _is_index(table, column)]
    takes_noise = (
        not table.has_header and len(spare) + len(arrays) == 3 and not choices.columns.keys() & NOISE
    )
    if len(spare) < len(lacking):
        raise InputError(f"{file}: holds no rows of wavelength and flux. Check that it is a spectrum.")
    if lacking and len(spare) > len(lacking) + takes_noise:
        raise InputError(
            f"{file}: of its {len(all_labels)} columns, none is named {lacking[0]}. Give its name or number with "
            f"{choice(lacking[0])}."
        )
    for role, column in zip(lacking, spare, strict=False):
        arrays[role], labels[role] = table.numbers(column).to_numpy(), column
    if "flux" in lacking:
        unnamed.refuse_magnitudes(file, arrays["flux"], labels["flux"])
    notes: tuple[str, ...] = ()
    if takes_noise and (third := table.plain_numbers(spare[-1])) is not None:
        arrays, notes = unnamed.with_third_column(arrays, third.to_numpy(), spare[-1])
    return Cells(file, arrays, labels, notes=notes)


def _text_column(table: Table, role: str) -> np.ndarray:
    if role != "mask":
        return table.numbers(role).to_numpy()
    marks = table.text("mask").str.lower()
    return (marks.notna() & ~marks.str.fullmatch(r"f(alse)?|0([.,]0*)?(e[-+]0+)?")).to_numpy()


def _is_index(table: Table, column: str) -> bool:
    values = table.plain_numbers(column) if column == table.frame.columns[0] else None
    return values is not None and unnamed.counts_rows(values.to_numpy())
