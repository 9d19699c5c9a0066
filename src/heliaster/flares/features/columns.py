"""Choose and check the columns of the SHARP records that a method learns from.

A column may be a SHARP keyword, a column that the user added to the table, or the result of a feature function that
the user registered.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.core.wording import counted
from heliaster.errors import InputError
from heliaster.flares.data.keywords import CORE_KEYWORDS, KEYWORDS
from heliaster.flares.data.sharp import STEP, harp_starts
from heliaster.flares.inputs import Inputs
from heliaster.tables import iso

FeatureFunction: TypeAlias = Callable[[pd.DataFrame], Any]

# To test that a feature function uses no later records, it is run again on the first part of the longest tracks.
# These are the number of tracks, and the fractions of each track that are kept.
_TRACKS_TESTED = 8
_FRACTIONS_KEPT = (0.1, 0.35, 0.6, 0.85)
_JSOC_CADENCE = pd.Timedelta(minutes=12)


class _Registered(NamedTuple):
    """A user's feature function, and the SHARP keywords that the function reads."""

    function: FeatureFunction
    needs: tuple[str, ...]


_registered: dict[str, _Registered] = {}


def register_feature(
    name: str, needs: Sequence[str] = CORE_KEYWORDS
) -> Callable[[FeatureFunction], FeatureFunction]:
    """Return a decorator that registers your own feature, computed from the SHARP records.

    The decorated function receives a DataFrame with the records of one HARP, oldest first, and returns one number
    for each record. Each number may depend on its own record and on earlier records. A function that uses later
    records is refused. The same function runs in training and in live forecasts.

    Records that are 12 minutes apart are passed as eight separate series, each with a cadence of 96 minutes. A
    function that counts records back therefore looks back equally far at both cadences.

    Parameters
    ----------
    name
        The name of the new column. List this name among a method's `keywords` to use the feature.
    needs
        The SHARP keywords that the function reads. A live forecast requests these keywords from JSOC.

    Returns
    -------
    callable
        A decorator that registers the function and returns it unchanged.

    Examples
    --------
    >>> from heliaster import flares
    >>> @flares.register_feature("growth", needs=["USFLUX"])
    ... def growth(records):
    ...     return np.log(records["USFLUX"]).diff(15).fillna(0)
    >>> inputs = "demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv"
    >>> flares.train(*inputs, method="logistic", keywords=["TOTPOT", "growth"]).method.keywords
    ('TOTPOT', 'growth')
    """
    if not isinstance(name, str) or not name.strip() or name.upper() in KEYWORDS:
        raise InputError(
            "A feature needs a name that no SHARP keyword has. Decorate the feature's function like this: "
            '@register_feature("growth").'
        )

    def add(function: FeatureFunction) -> FeatureFunction:
        _registered[name] = _Registered(function, parse_keywords(needs))
        return function

    return add


def parse_keywords(keywords: str | Sequence[str]) -> tuple[str, ...]:
    """Return the column names in a list or a comma-separated text, each once, with SHARP keywords in upper case."""
    if isinstance(keywords, str):
        # Between commas, a user's own column may have spaces in its name.
        keywords = keywords.split("," if "," in keywords else None)
    names = filter(None, map(str.strip, keywords))
    return tuple(dict.fromkeys(name.upper() if name.upper() in KEYWORDS else name for name in names))


def columns_to_fetch(keywords: Sequence[str]) -> tuple[str, ...]:
    """Return the keywords to request from JSOC: each feature function is replaced by the keywords that it reads."""
    needed: list[str] = []
    for name in keywords:
        needed.extend(_registered[name].needs if name in _registered else [name])
    return tuple(dict.fromkeys(needed))


def with_usable_records(inputs: Inputs, keywords: Sequence[str]) -> Inputs:
    """Return the inputs with the feature functions computed, and only the SHARP records that have all `keywords`."""
    if inputs.records is None:
        return inputs
    return replace(inputs, records=with_keywords(inputs.records, keywords))


def with_keywords(records: pd.DataFrame, keywords: Sequence[str]) -> pd.DataFrame:
    """Compute the feature functions among `keywords`, and keep the records that then have all the keywords."""
    source = records.attrs.get("name", "the SHARP table")
    for name in keywords:
        if name in _registered and name not in records:
            records = with_keywords(records, _registered[name].needs)
            records = records.assign(**{name: _compute_feature(name, records)})
    spellings = {keyword.lower(): keyword for keyword in keywords if keyword not in records}
    if spellings:
        records = records.rename(columns=lambda column: spellings.get(column.lower(), column))
    numeric = records.select_dtypes("number")
    missing = [keyword for keyword in keywords if keyword not in numeric or numeric[keyword].isna().all()]
    if missing:
        plugin = "" if set(missing) <= set(KEYWORDS) else ", or load the plugin that computes the column"
        raise InputError(
            f"{source}: there are no values of {', '.join(missing)}, which the model needs. Give SHARP records "
            f"that have a column of numbers for each of these names{plugin}."
        )
    huge = [keyword for keyword in keywords if numeric[keyword].abs().max() > np.finfo(np.float32).max]
    if huge:
        raise InputError(
            f"{source}: the column {huge[0]} has values beyond 3e38, the limit of the 32-bit numbers that the models "
            "use. Give the column's logarithm, or use a larger unit."
        )
    complete = records[list(keywords)].notna().all(axis=1)
    if complete.all():
        return records
    if not complete.any():
        raise InputError(
            f"{source}: no record has a value for every one of {', '.join(keywords)}. Give a table that has all "
            "these keywords in each row."
        )
    input_notes.info(
        f"{source}: left out {counted((~complete).sum(), 'record')} with no value for one or more of "
        f"{', '.join(keywords)}."
    )
    return records[complete].reset_index(drop=True)


def _compute_feature(name: str, records: pd.DataFrame) -> np.ndarray:
    """Return a feature function's value for each record, after testing that the function uses no later records."""
    tracks = _tracks(records)
    for rows in sorted(tracks, key=len)[-_TRACKS_TESTED:]:
        _refuse_look_ahead(name, records.take(rows))
    values = np.empty(len(records))
    for rows in tracks:
        values[rows] = _feature_of_track(name, records.take(rows))
    return values


def _tracks(records: pd.DataFrame) -> list[np.ndarray]:
    """Split the records into tracks, the time series that a feature function receives, and return their row numbers.

    A track is the records of one HARP. If the records are 12 minutes apart, each HARP gives eight interleaved
    tracks with a cadence of 96 minutes. Live records come every 12 minutes and most archives hold every eighth, and
    a function that counts records back must mean the same on both.
    """
    harp = np.cumsum(harp_starts(records))
    phase = np.zeros(len(records))
    if records["time"].groupby(harp).diff().median() == _JSOC_CADENCE:
        slot = (records["time"].dt.round(_JSOC_CADENCE) - pd.Timestamp(0)) // _JSOC_CADENCE
        phase = slot.to_numpy() % (STEP // _JSOC_CADENCE)
    return list(records.groupby([harp, phase]).indices.values())


def _feature_of_track(name: str, harp: pd.DataFrame) -> np.ndarray:
    """Run the feature function `name` on one track of records. An infinite result becomes NaN."""
    values = np.asarray(_registered[name].function(harp.reset_index(drop=True)), np.float64)
    if values.shape != (len(harp),):
        raise InputError(
            f"The feature {name} gave {values.size} numbers for {len(harp)} records. Make its function return one "
            "number for each record."
        )
    return np.where(np.isfinite(values), values, np.nan)


def _refuse_look_ahead(name: str, harp: pd.DataFrame) -> None:
    """Refuse a function whose values for a HARP's early records change when its later records are added."""
    with_later_records = _feature_of_track(name, harp)
    for fraction in _FRACTIONS_KEPT:
        count = max(int(fraction * len(harp)), 1)
        as_known_then = _feature_of_track(name, harp.iloc[:count])
        differs = ~np.isclose(as_known_then, with_later_records[:count], rtol=1e-6, atol=0, equal_nan=True)
        if differs.any():
            record = harp.iloc[differs.argmax()]
            raise InputError(
                f"The feature {name} looks ahead: its value for HARP {record['harpnum']} at {iso(record['time'])} "
                "changes when later records are added. Compute each value from its own record and earlier records only."
            )
