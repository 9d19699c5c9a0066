"""The names by which the spectra of a catalogue are shown, searched for and chosen."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from heliaster.errors import warn
from heliaster.spectra.io.catalogue import Catalogue
from heliaster.spectra.io.sources import SUFFIXES

_NAME_COLUMNS = ("name", "star", "star_name", "object", "object_name", "target", "main_id")
_EXTENSION = f"(?:{'|'.join(map(re.escape, SUFFIXES))})$"


@dataclass(frozen=True)
class StarNames:
    """The names of each measured row.

    Attributes
    ----------
    folder : the start of the path that all the files share, with its last slash.
    extension : the one that all the files share, or "".
    files : each file's path, without that folder and that extension.
    obsids : as text.
    catalogue_names : a column of text for each of the catalogue's columns that could name a star.
    """

    folder: str
    extension: str
    files: pd.Series
    obsids: pd.Series
    catalogue_names: pd.DataFrame

    @classmethod
    def of(cls, rows: pd.DataFrame, catalogue: Catalogue | None = None) -> Self:
        """Gather the names of measured `rows`, and those that a `catalogue` gives them."""
        first, last = rows["file"].min(), rows["file"].max()
        folders = [first[: slash.end()] for slash in re.finditer(r"[/\\]", first)]
        folder = max(filter(last.startswith, folders), key=len, default="")
        extension = "".join(re.findall(_EXTENSION, first, re.IGNORECASE))
        if not rows["file"].str.endswith(extension).all():
            extension = ""
        files = rows["file"].str[len(folder) : -len(extension) or None]
        catalogue_names = rows[[]] if catalogue is None else catalogue.names(rows)
        return cls(folder, extension, files, rows["obsid"].astype("str"), catalogue_names)

    @cached_property
    def shown(self) -> pd.Series:
        """The name that stands in the table: the catalogue's `name` or `object` if it has one, else the file."""
        for column in _NAME_COLUMNS:
            if column in self.catalogue_names:
                return self.catalogue_names[column].fillna(self.files)
        return self.files

    @cached_property
    def others(self) -> dict[str, pd.Series]:
        """The other names, by their kind. A name that is already shown is missing here."""
        every_kind = {"file": self.files, "obsid": self.obsids, **dict(self.catalogue_names.items())}
        others = {kind: names.where(names != self.shown) for kind, names in every_kind.items()}
        return {kind: names for kind, names in others.items() if names.notna().any()}

    def rows_called(self, name: str) -> pd.Index:
        """Return the rows that have exactly this name, but for letter case, spaces and underscores.

        A file may be named with or without its folders and its extension. A star's visits all have its name.
        """
        wanted = _comparable(pd.Series([name])).iloc[0]
        paths = _comparable(self.folder + self.files + self.extension)
        stems = paths.str.replace(_EXTENSION, "", regex=True)
        matches = _comparable(self.obsids) == wanted
        for spelling in (paths, paths.str.removesuffix(".gz"), stems):
            matches |= ("/" + spelling).str.endswith("/" + wanted.removeprefix("./").lstrip("/"))
        for _, column in self.catalogue_names.items():
            matches |= _comparable(column) == wanted
        if not matches.any():
            warn(
                f"No spectrum is called {name}, so the report does not open with it. Give a whole file name, an "
                "obsid or a name in the catalogue."
            )
        return self.files.index[matches]


def _comparable(names: pd.Series) -> pd.Series:
    return names.astype("str").str.lower().str.replace(r"[\s_]", "", regex=True).str.replace("\\", "/")
