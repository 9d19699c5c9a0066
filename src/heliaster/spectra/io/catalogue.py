"""Read a catalogue of stars, and match its rows to spectra by file name or by obsid (LAMOST's id of a spectrum)."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.spectra.io.instrument import Instrument
from heliaster.tables import ColumnNames, Columns, Table, TableSource, choice, read_table, reading_choices

MISSING = -9999  # LAMOST's value for a missing number
# These patterns match plain numbers only. Text with a plus sign, a leading zero or more digits than a float can
# hold is a star's name, and must stay text.
_WHOLE = r"0|-?[1-9]\d*"
_DECIMAL = r"-?(0|[1-9]\d{0,14})([.,]\d+([eE][-+]?\d+)?|[eE][-+]\d+)?"
_PREFIXES = ("catalogue", "stellar", "combined")  # LAMOST's exports put these before the column names
_NAME_PARTS = ("lmjd", "planid", "spid", "fiberid")  # a LAMOST file's name is made from these columns
STAR_IDS = ("star_id", "uid", "gaia_source_id")
_OTHER_NAMES = {"filename": ("file", "obsfits_file", "fits_file"), "teff": ("t_eff",), "feh": ("fe_h",)}


class Catalogue:
    """A table with one row for each spectrum, which holds known stellar parameters or any other columns.

    Parameters
    ----------
    source
        A file or DataFrame with a column `filename` or `obsid`, by which its rows are matched to spectra.
    labels
        Stellar parameters, such as "teff", whose columns should also be found under other usual spellings.
    columns
        The table's own column name for any standard name, such as `{"teff": "T_lit"}`.
    as_text
        Whether a text file's columns are copied to the results exactly as typed. Otherwise a column of plain
        numbers is converted to numbers.
    """

    def __init__(
        self,
        source: TableSource,
        labels: Iterable[str] = (),
        *,
        columns: ColumnNames = None,
        as_text: bool = False,
    ) -> None:
        self.as_text = as_text
        known = ("filename", "obsid", *labels, *_NAME_PARTS, *STAR_IDS)
        with reading_choices(Instrument(columns=columns or {}).catalogue_columns) as choices:
            self.table = read_table(source, spellings_of(known), choices)
        if not self._keys:
            raise InputError(
                f"{self.table.name}: the catalogue has no column obsid or filename, so its rows cannot be matched to "
                f"the spectra. Its columns include {', '.join(self.table.unused[:12])}. Say which column holds the "
                f"file names with {choice('filename')}."
            )
        self._folder_of_row: dict[int, str] = {}

    def rows_of(self, files: pd.Series, obsids: pd.Series) -> np.ndarray:
        """Return the number of each spectrum's catalogue row, or -1 for a spectrum that is not listed.

        `files` and `obsids` hold one value for each spectrum. A file name in the catalogue matches any path that ends
        in that name: star.csv matches a/star.csv, and b/star.csv does not. A spectrum that matches no name is matched
        by its obsid. If a spectrum is listed twice, its first row is used.
        """
        rows = np.full(len(files), -1)
        if "obsid" in self._keys:
            known = self._keys["obsid"].dropna().drop_duplicates()
            row_of_obsid = pd.Series(known.index, pd.Index(known))
            rows = row_of_obsid.reindex(obsids).fillna(-1).to_numpy(int, copy=True)
        if "name" not in self._keys:
            return rows
        for place, file in enumerate(files):
            path = _plain_path(os.path.abspath(file))  # noqa: PTH100 (Path objects are slow by the million)
            row = self._row_named(path)
            if row is not None and row != rows[place]:
                self._refuse_second_folder(row, path)
                rows[place] = row
        return rows

    def _row_named(self, path: str) -> int | None:
        """Return the row with the longest file name that matches `path`, preferring a name with the same extension."""
        by_name, by_stem = self._rows_by_name
        for ending in _endings(path):
            if ending in by_name:
                return by_name[ending]
        return next((by_stem[ending] for ending in _endings(_stem(path)) if ending in by_stem), None)

    def _refuse_second_folder(self, row: int, path: str) -> None:
        """Raise an error if a row's file name matches files in two folders, since only one can be that row's star."""
        folder = path.rpartition("/")[0]
        if (first := self._folder_of_row.setdefault(row, folder)) != folder:
            raise InputError(
                f"{self.table.name}: the name {self._keys['name'][row]} matches a file in /{first} and another in "
                f"/{folder}. Write each file's folder before its name in the catalogue."
            )

    def has(self, name: str) -> bool:
        """Tell whether the catalogue has the column `name`, with at least one value in that column."""
        return name in self.table and bool(self.table.text(name).notna().any())

    def labels(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the stellar parameters `names` for every catalogue row, as numbers. A missing value is NaN."""
        self.table.require(*names)
        values = pd.DataFrame(self.table.numbers_of(names), self.table.frame.index)
        values = values.where(np.isfinite(values) & (values != MISSING))
        kind, key = next(iter(self._keys.items()))
        repeats_key = key.notna() & key.duplicated()
        repeats_key_and_values = values.assign(_key=key).duplicated()
        disagreeing = repeats_key & ~repeats_key_and_values
        if disagreeing.any():
            raise InputError(
                f"{self.table.name}: the spectrum with the {kind} {key[disagreeing].iloc[0]} is listed twice, with "
                "different stellar parameters. Delete one of the two rows."
            )
        return values

    def stars(self) -> pd.Series:
        """Return the id of each row's star as text, or NaN where the catalogue gives no id."""
        return star_ids(self.table)

    def names(self, measured: pd.DataFrame) -> pd.DataFrame:
        """Return the catalogue's names for the star of each `measured` row, as text, so that a report can search them.

        Every column of words or whole numbers counts as a name, apart from the file name and the obsid.
        """
        names = {}
        for column in self.table.frame.columns.difference(["filename", "obsid"], sort=False):
            text = self.table.text(column)
            given = text.dropna()
            is_measurement = (
                given.str.fullmatch(f"{_DECIMAL}|{_WHOLE}").all() and given.str.contains("[.,]").any()
            )
            if len(given) and not is_measurement:
                names[column] = text
        rows = self.rows_of(measured["file"], measured["obsid"])
        return pd.DataFrame(names, self.table.frame.index).reindex(rows).set_axis(measured.index)

    def checksum(self) -> str:
        """Return the SHA-256 checksum of the catalogue's contents."""
        return hashlib.sha256(self.table.frame.to_csv().encode()).hexdigest()

    def beside(self, measured: pd.DataFrame) -> pd.DataFrame:
        """Return the `measured` rows with the catalogue's columns added.

        A catalogue column whose name is already in use gets the suffix `_catalogue`. The catalogue also fills in any
        obsid, position or date that a spectrum's file did not give.
        """
        rows = self.rows_of(measured["file"], measured["obsid"])
        if missing := int((rows < 0).sum()):
            warn(
                f"The catalogue {self.table.name} has no row for {missing:,} of {len(rows):,} spectra, so its columns "
                "are empty for those spectra."
            )
        added = self._output_columns.reindex(rows).set_axis(measured.index)
        if "obsid" in added:
            measured = measured.assign(obsid=measured["obsid"].fillna(added.pop("obsid")))
        # Many files give no position or date, and both are needed to combine repeated visits of a star.
        for name in ("ra", "dec", "mjd"):
            column = self.table.find(name)
            if column and measured[name].isna().any():
                with contextlib.suppress(InputError):  # such as a sexagesimal angle
                    known = self.table.numbers(column).reindex(rows).set_axis(measured.index)
                    measured = measured.assign(**{name: measured[name].fillna(known.where(known != MISSING))})
        columns = {name.lower(): values for name, values in measured.items()}
        for name, values in added.items():
            output_name = self.table.header(name) or "unnamed"
            while output_name.lower() in columns:  # FITS ignores letter case
                output_name += "_catalogue"
            columns[output_name.lower()] = values.rename(output_name)
        return pd.concat(columns.values(), axis=1)

    @cached_property
    def _keys(self) -> dict[str, pd.Series]:
        """The columns by which rows are matched to spectra: "name" (the file name), "obsid" or both.

        LAMOST's DR1 and DR2 files have no obsid, so a missing file name is rebuilt from the columns that make it up.
        """
        table, keys = self.table, {}
        if "filename" in table:
            keys["name"] = table.text("filename").map(_plain_path, na_action="ignore")
        elif all(part in table for part in _NAME_PARTS):
            night = table.integers("lmjd").astype("str")
            plan = table.text("planid")
            spectrograph = table.integers("spid").astype("str").str.zfill(2)
            fibre = table.integers("fiberid").astype("str").str.zfill(3)
            keys["name"] = "spec-" + night + "-" + plan + "_sp" + spectrograph + "-" + fibre
        if "obsid" in table:
            keys["obsid"] = table.integers("obsid")
        return keys

    @cached_property
    def _rows_by_name(self) -> tuple[dict[str, int], dict[str, int]]:
        """Two look-ups of the row number: by file name, and by name without its extension where that is unique."""
        names = self._keys["name"].dropna().drop_duplicates()
        stems = names.map(_stem).drop_duplicates(keep=False)
        return dict(zip(names, names.index, strict=True)), dict(zip(stems, stems.index, strict=True))

    @cached_property
    def _output_columns(self) -> pd.DataFrame:
        return pd.DataFrame({name: self._output_column(name) for name in self.table.frame})

    def _output_column(self, name: str) -> pd.Series:
        """Return a column as numbers if every cell is a plain number. Otherwise return the text as it was typed."""
        cells = self.table.frame[name]
        if name == "obsid" or cells.dtype.kind == "i":
            return self.table.integers(name)
        if cells.dtype.kind != "O":
            return cells.convert_dtypes(convert_integer=cells.dtype.kind == "u", convert_floating=False)
        text = cells.astype("str").str.strip()
        given = self.table.text(name).dropna()
        if self.as_text or given.empty:
            return text
        with contextlib.suppress(InputError):
            if given.str.fullmatch(_WHOLE).all():
                return self.table.integers(name)
            if given.str.fullmatch(_DECIMAL).all():
                numbers = self.table.numbers(name)
                # If two spellings give one number, as 1.1 and 1.10 do, the cells are names.
                if numbers.nunique() == given.nunique():
                    return numbers
        return text


def spellings_of(names: Iterable[str]) -> Columns:
    """Return the other accepted spellings of each column name, such as `stellar_teff` and `t_eff` for `teff`."""
    return {
        name: (*_OTHER_NAMES.get(name, ()), *(f"{prefix}_{name}" for prefix in _PREFIXES)) for name in names
    }


def star_ids(table: Table) -> pd.Series:
    """Return the id of each row's star as text, from the first column of `STAR_IDS` that the table has, or NaN."""
    for name in STAR_IDS:
        if name in table:
            ids = table.text(name)
            return ids.mask(ids.str.fullmatch(rf"{MISSING}(\.0*)?"))
    return pd.Series(np.nan, table.frame.index, dtype="str")


def _plain_path(path: str) -> str:
    """Return a path with forward slashes, and without a leading ./ or ../ or a compression suffix."""
    return re.sub(r"^(\.{0,2}/)+|\.[gf]z$", "", path.replace("\\", "/"))


def _stem(path: str) -> str:
    """Return a path in lower case and without its extension."""
    return re.sub(r"\.(fits?|fts|e?csv|tsv|txt|dat|asc(ii)?)$", "", path.lower())


def _endings(path: str) -> Iterator[str]:
    """Yield ever shorter endings of a path: a/b/c, then b/c, then c."""
    while path:
        yield path
        path = path.partition("/")[2]
