"""A catalogue as LAMOST exports it, joined to spectra on file name or obsid."""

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

MISSING = -9999
# A plus sign, a leading zero or more digits than a float holds belong to a name.
_WHOLE, _DECIMAL = r"0|-?[1-9]\d*", r"-?(0|[1-9]\d{0,14})([.,]\d+([eE][-+]?\d+)?|[eE][-+]\d+)?"
_PREFIXES = ("catalogue", "stellar", "combined")
_NAME_PARTS = ("lmjd", "planid", "spid", "fiberid")
STAR_IDS = ("star_id", "uid", "gaia_source_id")
_OTHER_NAMES = {"filename": ("file", "obsfits_file", "fits_file"), "teff": ("t_eff",), "feh": ("fe_h",)}


class Catalogue:
    """A table with a row for each spectrum. `labels` names the columns to find whatever their spelling.

    With `as_text`, a text file's other columns pass through as text, for output that is text too.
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
                f"{self.table.name}: no column obsid or filename to match the spectra by, only "
                f"{', '.join(self.table.unused[:12])}. Name one with {choice('filename')}."
            )
        self._folder_of_row: dict[int, str] = {}

    def rows_of(self, files: pd.Series, obsids: pd.Series) -> np.ndarray:
        """Return the first catalogue row of each spectrum, or -1 where it has none.

        A name in the catalogue fits the files whose path ends in it. So star.csv fits a/star.csv, and
        b/star.csv does not. A spectrum that no name fits is matched by its obsid.
        """
        rows = np.full(len(files), -1)
        if "obsid" in self._keys:
            known = self._keys["obsid"].dropna().drop_duplicates()
            rows = pd.Series(known.index, pd.Index(known)).reindex(obsids).fillna(-1).to_numpy(int, copy=True)
        for place, file in enumerate(files if "name" in self._keys else ()):
            path = _plain_path(os.path.abspath(file))  # noqa: PTH100 (Path objects are slow by the million)
            row = self._row_named(path)
            if row is not None and row != rows[place]:
                self._refuse_second_folder(row, path)
                rows[place] = row
        return rows

    def _row_named(self, path: str) -> int | None:
        """Return the row of the longest name that fits, with the same extension or else with any."""
        by_name, by_stem = self._rows_by_name
        for ending in _endings(path):
            if ending in by_name:
                return by_name[ending]
        return next((by_stem[ending] for ending in _endings(_stem(path)) if ending in by_stem), None)

    def _refuse_second_folder(self, row: int, path: str) -> None:
        """Refuse a name that fits files in two folders, since only one of them can be the row's star."""
        folder = path.rpartition("/")[0]
        if (first := self._folder_of_row.setdefault(row, folder)) != folder:
            raise InputError(
                f"{self.table.name}: the name {self._keys['name'][row]} fits a file in /{first} and another in "
                f"/{folder}. Write each file's folder before its name."
            )

    def has(self, name: str) -> bool:
        """Tell whether there is such a column, with something in it."""
        return name in self.table and bool(self.table.text(name).notna().any())

    def labels(self, names: Sequence[str]) -> pd.DataFrame:
        """Return the named columns as numbers, NaN where missing, for every row."""
        self.table.require(*names)
        values = pd.DataFrame(self.table.numbers_of(names), self.table.frame.index)
        values = values.where(np.isfinite(values) & (values != MISSING))
        kind, key = next(iter(self._keys.items()))
        disagreeing = key.notna() & key.duplicated() & ~values.assign(_key=key).duplicated()
        if disagreeing.any():
            raise InputError(
                f"{self.table.name}: the {kind} {key[disagreeing].iloc[0]} is listed twice with different "
                "labels. Keep one row."
            )
        return values

    def stars(self) -> pd.Series:
        """Return each row's star as text, NaN where the catalogue does not say."""
        return star_ids(self.table)

    def names(self, measured: pd.DataFrame) -> pd.DataFrame:
        """Return, for each measured row, the text of every column that could name its star.

        Those are the columns of words or whole numbers, other than the file name and the obsid.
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
        return hashlib.sha256(self.table.frame.to_csv().encode()).hexdigest()

    def beside(self, measured: pd.DataFrame) -> pd.DataFrame:
        """Add the catalogue's columns to measured rows. One whose name is taken gets `_catalogue` appended."""
        rows = self.rows_of(measured["file"], measured["obsid"])
        if missing := int((rows < 0).sum()):
            warn(f"{self.table.name} has no row for {missing:,} of {len(rows):,} spectra.")
        added = self._typed.reindex(rows).set_axis(measured.index)
        if "obsid" in added:
            measured = measured.assign(obsid=measured["obsid"].fillna(added.pop("obsid")))
        # Many files state no position or date, without which their visits cannot be told apart.
        for name in ("ra", "dec", "mjd"):
            column = self.table.find(name)
            if column and measured[name].isna().any():
                with contextlib.suppress(InputError):  # such as a sexagesimal angle
                    known = self.table.numbers(column).reindex(rows).set_axis(measured.index)
                    measured = measured.assign(**{name: measured[name].fillna(known.where(known != MISSING))})
        columns = {name.lower(): values for name, values in measured.items()}
        for name, values in added.items():
            free = self.table.header(name) or "unnamed"
            while free.lower() in columns:  # FITS ignores letter case
                free += "_catalogue"
            columns[free.lower()] = values.rename(free)
        return pd.concat(columns.values(), axis=1)

    @cached_property
    def _keys(self) -> dict[str, pd.Series]:
        """What each row can be matched by. DR1 and DR2 files have no obsid, so names are also rebuilt."""
        table, keys = self.table, {}
        if "filename" in table:
            keys["name"] = table.text("filename").map(_plain_path, na_action="ignore")
        elif all(part in table for part in _NAME_PARTS):
            day, unit, fibre = (table.integers(part).astype("str") for part in ("lmjd", "spid", "fiberid"))
            plan = table.text("planid")
            keys["name"] = "spec-" + day + "-" + plan + "_sp" + unit.str.zfill(2) + "-" + fibre.str.zfill(3)
        if "obsid" in table:
            keys["obsid"] = table.integers("obsid")
        return keys

    @cached_property
    def _rows_by_name(self) -> tuple[dict[str, int], dict[str, int]]:
        """The first row of each name, and of each stem that belongs to one name alone."""
        names = self._keys["name"].dropna().drop_duplicates()
        stems = names.map(_stem).drop_duplicates(keep=False)
        return dict(zip(names, names.index, strict=True)), dict(zip(stems, stems.index, strict=True))

    @cached_property
    def _typed(self) -> pd.DataFrame:
        return pd.DataFrame({name: self._column(name) for name in self.table.frame})

    def _column(self, name: str) -> pd.Series:
        """Return a column as numbers if plain numbers are all that it holds, and else as it was typed."""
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
                # 1.1 and 1.10 in one column are names.
                if numbers.nunique() == given.nunique():
                    return numbers
        return text


def spellings_of(names: Iterable[str]) -> Columns:
    """Return the other names of some columns, such as those with the prefixes of LAMOST's exports."""
    return {
        name: (*_OTHER_NAMES.get(name, ()), *(f"{prefix}_{name}" for prefix in _PREFIXES)) for name in names
    }


def star_ids(table: Table) -> pd.Series:
    """Return each row's star as text, NaN where the table does not say."""
    for name in STAR_IDS:
        if name in table:
            ids = table.text(name)
            return ids.mask(ids.str.fullmatch(rf"{MISSING}(\.0*)?"))
    return pd.Series(np.nan, table.frame.index, dtype="str")


def _plain_path(path: str) -> str:
    """Spell a path with forward slashes, and without a leading ./ or ../ or a compression suffix."""
    return re.sub(r"^(\.{0,2}/)+|\.[gf]z$", "", path.replace("\\", "/"))


def _stem(path: str) -> str:
    """Also leave out the extension and the letter case."""
    return re.sub(r"\.(fits?|fts|e?csv|tsv|txt|dat|asc(ii)?)$", "", path.lower())


def _endings(path: str) -> Iterator[str]:
    """Yield a/b/c, then b/c, then c."""
    while path:
        yield path
        path = path.partition("/")[2]
