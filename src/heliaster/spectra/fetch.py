"""Download LAMOST and SDSS spectra by id or from a catalogue."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from heliaster.core.files import PathLike, write_bytes
from heliaster.core.folder import claimed
from heliaster.core.progress import track
from heliaster.errors import InputError, ServiceError, warn
from heliaster.services import NotFoundError, Session, checks, lamost, sdss
from heliaster.services.session import side_by_side
from heliaster.tables import Columns, TableSource, read_table

Target: TypeAlias = int | str | TableSource
SpectrumId: TypeAlias = tuple[int, ...]
"""LAMOST's obsid alone, or SDSS's plate, MJD and fibre."""

COLUMNS: Columns = {
    "obsid": ["catalogue_obsid", "combined_obsid"],
    "plate": [],
    "mjd": [],
    "fiberid": ["fiber", "fibre"],
}
_MAX_FAILURES_IN_A_ROW = 8


def fetch(
    targets: Target | Iterable[Target],
    out: PathLike,
    *,
    release: str = lamost.DEFAULT_RELEASE,
    session: Session | None = None,
) -> pd.DataFrame:
    """Download LAMOST or SDSS spectra into a folder. A spectrum whose file is already there, undamaged, is skipped.

    Parameters
    ----------
    targets : int, str, path or DataFrame, or a list of these
        The spectra to download: LAMOST obsids, SDSS ids of the form plate-mjd-fibre such as "266-51602-31", or
        catalogues with a column `obsid` or with the columns `plate`, `mjd` and `fiberid`.
    out : str or Path
        The folder for the FITS files.
    release : str
        The LAMOST data release to download from.
    session : Session, optional
        The connection to the archives. By default, a new session with the usual settings.

    Returns
    -------
    DataFrame
        One row for each spectrum, with its `id` and its `file`. If the download failed, `file` is empty and
        `problem` gives the reason.

    Examples
    --------
    >>> fetch([937808200, "266-51602-31"], "spectra")  # doctest: +SKIP
    >>> fetch([], "spectra").columns.tolist()
    ['id', 'file', 'problem']
    """
    listed = [targets] if isinstance(targets, int | str | Path | pd.DataFrame) else targets
    ids = list(dict.fromkeys(found for target in listed for found in _ids(target)))  # type: ignore[union-attr]
    with claimed(out, ".") as folder:
        files = {path.name.partition("_")[0]: path for path in folder.glob("*.fits*")}
        stems = {_stem(spectrum) for spectrum in ids}
        files = {
            stem: path for stem, path in files.items() if stem in stems and checks.passes(checks.fits, path)
        }
        wanted = [spectrum for spectrum in ids if _stem(spectrum) not in files]
        problems, failures = {}, 0
        with side_by_side(partial(_download, session or Session(), release), wanted) as outcomes:
            for spectrum, outcome in zip(track(wanted, "Spectra"), outcomes, strict=True):
                if isinstance(outcome, ServiceError):
                    problems[spectrum] = str(outcome)
                    failures += not isinstance(outcome, NotFoundError)
                    if failures == _MAX_FAILURES_IN_A_ROW:
                        raise outcome
                else:
                    name, content = outcome
                    write_bytes(folder / name, content)
                    files[_stem(spectrum)], failures = folder / name, 0
    rows = [
        ("-".join(map(str, spectrum)), str(files.get(_stem(spectrum), "")), problems.get(spectrum, ""))
        for spectrum in ids
    ]
    return pd.DataFrame(rows, columns=["id", "file", "problem"], dtype="str")


def _ids(target: Target) -> list[SpectrumId]:
    """Return the spectrum id that `target` spells, or all the ids in the catalogue that `target` names."""
    if not isinstance(target, pd.DataFrame):
        text = str(target).strip()
        if re.fullmatch(r"[0-9]{1,18}", text):
            return [(int(text),)]
        if parts := re.fullmatch(r"(?:spec-)?([0-9]{1,5})-([0-9]{5})-([0-9]{1,4})", text):
            return [tuple(map(int, parts.groups()))]
        if not Path(text).exists():
            raise InputError(
                f"{text}: this is not a catalogue file that exists, a LAMOST obsid such as 937808200, or an SDSS "
                "plate-mjd-fibre such as 266-51602-31. Check the spelling."
            )
    table = read_table(target if isinstance(target, pd.DataFrame) else text, COLUMNS)
    columns = ["plate", "mjd", "fiberid"] if "plate" in table and "obsid" not in table else ["obsid"]
    table.require(*columns, remedy="A catalogue needs obsid for LAMOST, or plate, mjd and fiberid for SDSS.")
    numbers = pd.DataFrame({column: table.integers(column) for column in columns})
    given = (numbers.fillna(0) > 0).all(axis=1)
    if not given.any():
        raise InputError(
            f"{table.name}: no row has an id to download. Check the values of {', '.join(columns)}."
        )
    if not given.all():
        warn(f"{table.name}: skipped {(~given).sum():,} rows with no id to download.")
    return list(map(tuple, numbers[given].to_numpy("int64").tolist()))


def _stem(spectrum: SpectrumId) -> str:
    """Return the start of a spectrum's file name, up to the first underscore, by which a downloaded file is found."""
    return str(spectrum[0]) if len(spectrum) == 1 else sdss.file_name(*spectrum)


def _download(session: Session, release: str, spectrum: SpectrumId) -> tuple[str, bytes] | ServiceError:
    """Return a spectrum's file name and content. A failure is returned, not raised, so other downloads go on."""
    try:
        if len(spectrum) == 1:
            return lamost.spectrum(session, spectrum[0], release)
        return sdss.file_name(*spectrum), sdss.spectrum(session, *spectrum)
    except ServiceError as error:
        return error
