"""The names under which a report shows and finds each spectrum: its file, its obsid, and any catalogue names."""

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
    """All the names of each measured spectrum.

    Attributes
    ----------
    folder : str
        The folder that all the files share, with its final slash.
    extension : str
        The extension that all the files share, or "".
    files : Series
        Each file's path, without that folder and that extension.
    obsids : Series
        Each spectrum's observation id, as text.
    catalogue_names : DataFrame
        The catalogue's columns that could name a star, as text.
    """

    folder: str
    extension: str
    files: pd.Series
    obsids: pd.Series
    catalogue_names: pd.DataFrame

    @classmethod
    def of(cls, rows: pd.DataFrame, catalogue: Catalogue | None = None) -> Self:
        """Collect the names of the measured `rows`, with any names that a `catalogue` gives their stars."""
        # A prefix of the first and the last path in sorted order is a prefix of all the paths.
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
        """Each spectrum's name in the table: the catalogue's name for the star if there is one, or else the
        file's name.
        """
        for column in _NAME_COLUMNS:
            if column in self.catalogue_names:
                return self.catalogue_names[column].fillna(self.files)
        return self.files

    @cached_property
    def others(self) -> dict[str, pd.Series]:
        """Each spectrum's further names by kind, such as "obsid". A name that equals the shown name is left
        missing.
        """
        every_kind = {"file": self.files, "obsid": self.obsids, **dict(self.catalogue_names.items())}
        others = {kind: names.where(names != self.shown) for kind, names in every_kind.items()}
        return {kind: names for kind, names in others.items() if names.notna().any()}

    def rows_called(self, name: str) -> pd.Index:
        """Return the labels of the rows with this name, ignoring letter case, spaces and underscores.

        A file matches with or without its folders and extension. A star's name matches all its spectra.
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
    """Normalise names for matching: lower case, no spaces or underscores, and forward slashes."""
    return names.astype("str").str.lower().str.replace(r"[\s_]", "", regex=True).str.replace("\\", "/")
