"""The columns of the records that a method learns from: SHARP keywords, the user's columns and feature functions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.errors import InputError
from heliaster.flares.data.keywords import CORE_KEYWORDS, KEYWORDS
from heliaster.flares.data.sharp import STEP, harp_starts
from heliaster.flares.inputs import Inputs
from heliaster.tables import iso

FeatureFunction: TypeAlias = Callable[[pd.DataFrame], Any]

# The causality test cuts this many tracks of records short, each after these shares of its records.
_TRACKS_TESTED = 8
_SHARES_KEPT = (0.1, 0.35, 0.6, 0.85)
_JSOC_CADENCE = pd.Timedelta(minutes=12)


class _Registered(NamedTuple):
    function: FeatureFunction
    needs: tuple[str, ...]


_registered: dict[str, _Registered] = {}


def register_feature(
    name: str, needs: Sequence[str] = CORE_KEYWORDS
) -> Callable[[FeatureFunction], FeatureFunction]:
    """Decorate a function that computes the column `name` from the records, in training and live forecasts alike.

    The function is given the records of one HARP, oldest first, and returns one number for each. Of records that
    are 12 minutes apart, it is given every eighth at a time. A number may depend on its own record and on earlier
    ones. A function that looks at later records is refused.

    Parameters
    ----------
    name : what the column is called among a method's `keywords`.
    needs : the SHARP keywords that the function reads, which a live run asks JSOC for.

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
            'A feature needs a name that no SHARP keyword has. Decorate its function with @register_feature("growth").'
        )

    def add(function: FeatureFunction) -> FeatureFunction:
        _registered[name] = _Registered(function, parse_keywords(needs))
        return function

    return add


def parse_keywords(keywords: str | Sequence[str]) -> tuple[str, ...]:
    """Return the columns that a user asked for, each once, with SHARP keywords in JSOC's spelling."""
    if isinstance(keywords, str):
        # Between commas, a user's own column may have spaces in its name.
        keywords = keywords.split("," if "," in keywords else None)
    names = filter(None, map(str.strip, keywords))
    return tuple(dict.fromkeys(name.upper() if name.upper() in KEYWORDS else name for name in names))


def columns_to_fetch(keywords: Sequence[str]) -> tuple[str, ...]:
    """Return the `keywords`, with each feature function replaced by the keywords that it needs."""
    each = [_registered[name].needs if name in _registered else [name] for name in keywords]
    return tuple(dict.fromkeys(name for names in each for name in names))


def with_usable_records(inputs: Inputs, keywords: Sequence[str]) -> Inputs:
    """Apply `with_keywords` to the records of the inputs, if there are any."""
    if inputs.records is None:
        return inputs
    return replace(inputs, records=with_keywords(inputs.records, keywords))


def with_keywords(records: pd.DataFrame, keywords: Sequence[str]) -> pd.DataFrame:
    """Compute the feature functions among `keywords`, and keep the records that then have all the keywords."""
    source = records.attrs.get("name", "the SHARP table")
    for name in keywords:
        if name in _registered and name not in records:
            records = with_keywords(records, _registered[name].needs)
            records = records.assign(**{name: _computed(name, records)})
    spellings = {keyword.lower(): keyword for keyword in keywords if keyword not in records}
    if spellings:
        records = records.rename(columns=lambda column: spellings.get(column.lower(), column))
    numeric = records.select_dtypes("number")
    missing = [keyword for keyword in keywords if keyword not in numeric or numeric[keyword].isna().all()]
    if missing:
        plugin = "" if set(missing) <= set(KEYWORDS) else ", or load the plugin that computes them"
        raise InputError(
            f"{source}: no values of {', '.join(missing)}, which the model needs. Add them to the export{plugin}."
        )
    huge = [keyword for keyword in keywords if numeric[keyword].abs().max() > np.finfo(np.float32).max]
    if huge:
        raise InputError(f"{source}: {huge[0]} has values beyond 3e38. Give its logarithm, or another unit.")
    complete = records[list(keywords)].notna().all(axis=1)
    if complete.all():
        return records
    if not complete.any():
        raise InputError(f"{source}: no record has all of {', '.join(keywords)}. Export them together.")
    input_notes.info(
        f"{source}: dropped {(~complete).sum():,} records that lack one of {', '.join(keywords)}."
    )
    return records[complete].reset_index(drop=True)


def _computed(name: str, records: pd.DataFrame) -> np.ndarray:
    """Run a feature function on each track of records, after the causality test on the longest tracks."""
    tracks = _tracks(records)
    for rows in sorted(tracks, key=len)[-_TRACKS_TESTED:]:
        _refuse_look_ahead(name, records.take(rows))
    values = np.empty(len(records))
    for rows in tracks:
        values[rows] = _values(name, records.take(rows))
    return values


def _tracks(records: pd.DataFrame) -> list[np.ndarray]:
    """Return the positions of each HARP's records. Records 12 minutes apart make eight tracks, 96 minutes apart.

    Live records come every 12 minutes, and most archives hold every eighth. A function that counts records back
    must mean the same on both.
    """
    harp = np.cumsum(harp_starts(records))
    phase = np.zeros(len(records))
    if records["time"].groupby(harp).diff().median() == _JSOC_CADENCE:
        slot = (records["time"].dt.round(_JSOC_CADENCE) - pd.Timestamp(0)) // _JSOC_CADENCE
        phase = slot.to_numpy() % (STEP // _JSOC_CADENCE)
    return list(records.groupby([harp, phase]).indices.values())


def _values(name: str, harp: pd.DataFrame) -> np.ndarray:
    values = np.asarray(_registered[name].function(harp.reset_index(drop=True)), np.float64)
    if values.shape != (len(harp),):
        raise InputError(
            f"The feature {name} gave {values.size} numbers for {len(harp)} records. Return one for each record."
        )
    return np.where(np.isfinite(values), values, np.nan)


def _refuse_look_ahead(name: str, harp: pd.DataFrame) -> None:
    """Refuse a function whose values for a HARP's early records change when its later records are added."""
    with_later_records = _values(name, harp)
    for share in _SHARES_KEPT:
        count = max(int(share * len(harp)), 1)
        as_known_then = _values(name, harp.iloc[:count])
        differs = ~np.isclose(as_known_then, with_later_records[:count], rtol=1e-6, atol=0, equal_nan=True)
        if differs.any():
            record = harp.iloc[differs.argmax()]
            raise InputError(
                f"The feature {name} looks ahead: its value for HARP {record['harpnum']} at {iso(record['time'])} "
                "changes when later records are added. Compute it from that record and earlier ones only."
            )
