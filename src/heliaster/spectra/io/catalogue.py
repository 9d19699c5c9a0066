"""A catalogue as LAMOST exports it, joined to spectra on file name or obsid."""

import contextlib
import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.spectra.io.formats.columns import PER_PIXEL
from heliaster.tables import ColumnNames, TableSource, choice, read_table, reading_choices

MISSING = -9999
# A plus sign, a leading zero or more digits than a float holds belong to a name.
_WHOLE, _DECIMAL = r"0|-?[1-9]\d*", r"-?(0|[1-9]\d{0,14})([.,]\d+([eE][-+]?\d+)?|[eE][-+]\d+)?"
_PREFIXES = ("catalogue", "stellar", "combined")
_NAME_PARTS = ("lmjd", "planid", "spid", "fiberid")
_STAR_IDS = ("star_id", "uid", "gaia_source_id")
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
        known = ("filename", "obsid", *labels, *_NAME_PARTS, *_STAR_IDS)
        spellings = {
            name: (*_OTHER_NAMES.get(name, ()), *(f"{prefix}_{name}" for prefix in _PREFIXES))
            for name in known
        }
        with reading_choices(catalogue_roles(columns)) as choices:
            self.table = read_table(source, spellings, choices)
        if not self._keys:
            raise InputError(
                f"{self.table.name}: no column obsid or filename to match the spectra by, only "
                f"{', '.join(self.table.unused[:12])}. Name one with {choice('filename')}."
            )

    def rows_of(self, files: pd.Series, obsids: pd.Series) -> np.ndarray:
        """Return the first catalogue row of each spectrum, or -1 where it has none."""
        rows = pd.Series(np.nan, range(len(files)))
        for kind, wanted in (("name", _stems(files)), ("obsid", obsids)):
            if kind in self._keys:
                rows = rows.fillna(pd.Series(self._first_rows[kind].reindex(wanted).to_numpy(float)))
        return rows.fillna(-1).to_numpy(int)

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
        for name in _STAR_IDS:
            if name in self.table:
                ids = self.table.text(name)
                return ids.mask(ids.str.fullmatch(rf"{MISSING}(\.0*)?"))
        return pd.Series(np.nan, self.table.frame.index, dtype="str")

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
            keys["name"] = _stems(table.text("filename"))
        elif all(part in table for part in _NAME_PARTS):
            day, unit, fibre = (table.integers(part).astype("str") for part in ("lmjd", "spid", "fiberid"))
            plan = table.text("planid")
            keys["name"] = _stems(
                "spec-" + day + "-" + plan + "_sp" + unit.str.zfill(2) + "-" + fibre.str.zfill(3)
            )
        if "obsid" in table:
            keys["obsid"] = table.integers("obsid")
        return keys

    @cached_property
    def _first_rows(self) -> dict[str, pd.Series]:
        unique = {kind: key.dropna().drop_duplicates() for kind, key in self._keys.items()}
        return {kind: pd.Series(key.index, index=pd.Index(key)) for kind, key in unique.items()}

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


def catalogue_roles(columns: ColumnNames) -> dict[str, str]:
    """Leave out the choices that concern tables of spectra."""
    return {role: name for role, name in (columns or {}).items() if role not in PER_PIXEL}


def spectrum_roles(columns: ColumnNames) -> dict[str, str]:
    return {role: name for role, name in (columns or {}).items() if role in PER_PIXEL}


def _stems(files: pd.Series) -> pd.Series:
    """Return file names without folder, extension or letter case."""
    return (
        files.astype("str")
        .str.lower()
        .str.replace(r"^.*[/\\]|(\.(fits?|fts|e?csv|txt|dat))?(\.[gf]z)?$", "", regex=True)
    )
