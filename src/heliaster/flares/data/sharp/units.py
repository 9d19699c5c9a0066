"""Refuse keywords that are not in JSOC's units, which a column's name does not show."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.keywords import KEYWORDS, SIGNED_KEYWORDS

# The usual range of each keyword's size. Each holds all but a few of 470,000 real records.
_SIZES = {
    **{"TOTUSJH": (1e-3, 1e5), "TOTPOT": (1e15, 1e26), "TOTUSJZ": (1e7, 1e16), "ABSNJZH": (1e-4, 3e4)},
    **{"SAVNCPP": (1e6, 1e15), "USFLUX": (2e16, 1e24), "AREA_ACR": (1e-2, 2e4), "MEANPOT": (5, 1e6)},
    **{"R_VALUE": (0.02, 6.5), "SHRGT45": (0, 100), "MEANGAM": (4, 90), "MEANSHR": (3, 180)},
    **{"MEANGBT": (5, 1e3), "MEANGBZ": (5, 1e3), "MEANGBH": (5, 1e3)},
    **{"MEANJZD": (0, 100), "MEANJZH": (0, 0.3), "MEANALP": (0, 0.5)},
}
_NEGATIVE = "many of its values are negative, as z-scores are"
_FILL_BELOW = -90  # as -99 and -9999 are
_JUDGED_ROWS = 5000

# Sums over a region grow together, so their ratios show much smaller errors. Each is judged by the percentile of its
# log10 that real records move least. Its limits are for a few records, ten that are 96 minutes apart, five regions,
# and 75 such records of five regions. They leave room for every cut of 460,000 real records of both series by
# region and time, and for tables of the largest or smallest regions alone.
_PROPORTIONS = {
    "TOTUSJH/TOTUSJZ": (50, (-11.2, -9.7), (-11.1, -9.7), (-11, -9.9), (-10.95, -9.9)),
    "TOTUSJZ/USFLUX": (10, (-10.2, -7.4), (-9.65, -7.5), (-9.65, -7.7), (-9.5, -8.3)),
    "TOTUSJH/USFLUX": (10, (-20.7, -17.8), (-20.05, -17.9), (-19.9, -17.9), (-19.8, -18.7)),
    "TOTPOT/USFLUX": (50, (-0.7, 2.2), (-0.2, 2.1), (0.1, 2.1), (0.1, 1.95)),
    "TOTPOT/TOTUSJH": (50, (19.1, 21.35), (19.25, 21.1), (19.45, 20.8), (19.5, 20.8)),
    "ABSNJZH/TOTUSJH": (90, (-7, 0.01), (-2.25, 0), (-1.85, -0.05), (-1.4, -0.05)),
    "SAVNCPP/TOTUSJZ": (90, (-6, 0.65), (-1.65, 0.5), (-1.2, 0.45), (-0.85, 0.45)),
    "SAVNCPP/TOTUSJH": (90, (4, 10.95), (8.75, 10.75), (9, 10.7), (9.4, 10.7)),
    "AREA_ACR/USFLUX": (50, (-21, -18.1), (-20.4, -18.2), (-20.4, -18.2), (-20.1, -18.6)),
    "TOTPOT/MEANPOT/USFLUX": (50, (-3.2, -1.7), (-3.1, -2), (-3.1, -2), (-3.1, -2.2)),
    "R_VALUE": (50, (-2, 0.8), (-0.7, 0.8), (0, 0.8), (0.2, 0.76)),
    "SHRGT45": (50, (-3, 2), (-3, 2), (-1, 2), (-0.6, 2)),
    "MEANGAM": (50, (0.9, 2), (1.1, 2), (1.1, 2), (1.2, 2)),
    "MEANSHR": (50, (0.6, 2), (0.9, 2), (0.9, 2), (1.1, 2)),
}
# In a region below both of these, noise rules the ratios.
_LEAST_JUDGED = {"USFLUX": 1e21, "TOTUSJZ": 1.5e12}
_MANY_REGIONS = 5


def check_sizes(keywords: Mapping[str, pd.Series], name: str) -> None:
    """Refuse the table `name` if many values of one of its `keywords` are values that no real region has."""
    symptoms = {keyword: _symptom(keyword, column) for keyword, column in keywords.items()}
    wrong = [keyword for keyword, symptom in symptoms.items() if symptom]
    if wrong:
        # Negative values name the cause best, so they are reported first.
        first, *others = sorted(wrong, key=lambda keyword: symptoms[keyword] != _NEGATIVE)
        also = f". The same goes for {', '.join(others)}" if others else ""
        _refuse(name, first, symptoms[first] + also)


def check_proportions(records: pd.DataFrame, name: str) -> None:
    """Refuse the table `name` if one keyword of its `records` is out of proportion to the others throughout.

    Another unit spoils a whole column. If the earliest records are sound there is only a warning, so that a forecast
    never depends on records that come after it.
    """
    sample = records.iloc[:: len(records) // _JUDGED_ROWS + 1]
    harps, times = sample["harpnum"].to_numpy(), sample["time"].to_numpy()
    offsets, wrong_later, wrong_throughout = {}, [], []
    for ratio, values in _log_ratios(sample).items():
        known = ~np.isnan(values)
        if not known.any():
            continue
        percentile, *limits = _PROPORTIONS[ratio]
        low, high = limits[_size_of_sample(harps[known], times[known])]
        overall = np.percentile(values[known], percentile)
        earliest = np.percentile(values[_earliest(times, known)], percentile)
        offsets[ratio] = overall - np.mean(limits[-1])
        if max(overall, earliest) < low or min(overall, earliest) > high:
            wrong_throughout.append(ratio)
        elif not low <= overall <= high:
            wrong_later.append(ratio)
    if wrong_throughout:
        _refuse(name, *_rescaled_keyword(wrong_throughout, offsets))
    if wrong_later:
        keyword, symptom = _rescaled_keyword(wrong_later, offsets)
        warn(f"{name}: check {keyword} after the earliest records: {symptom}.")


def out_of_proportion(latest: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """Mark the `times` at which the HARPs' `latest` records, taken together, have a keyword out of proportion."""
    time_index, distinct_times = pd.factorize(times)
    marked = np.zeros(len(distinct_times), bool)
    for ratio, values in _log_ratios(latest).items():
        percentile, *limits = _PROPORTIONS[ratio]
        known = ~np.isnan(values)
        counts = np.bincount(time_index[known], minlength=len(distinct_times))
        # The values are sorted by time and then by size, so each time's percentile has a known place among them.
        ranked = np.append(values[known][np.lexsort([values[known], time_index[known]])], np.nan)
        place = np.cumsum(counts) - counts + np.maximum(counts - 1, 0) * percentile / 100
        low, high = np.where((counts >= _MANY_REGIONS)[:, None], limits[2], limits[0]).T
        # Of the two records beside the percentile, both must be beyond a limit.
        beyond = (ranked[np.ceil(place).astype(int)] < low) | (ranked[np.floor(place).astype(int)] > high)
        marked |= beyond & (counts > 0)
    return marked[time_index]


def _log_ratios(records: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return log10 of each of `_PROPORTIONS` that the records have, NaN where one is too poor to be judged."""
    judged = ~records["bad_quality"].to_numpy() if "bad_quality" in records else True
    if sizes := [
        records[each].to_numpy() > least for each, least in _LEAST_JUDGED.items() if each in records
    ]:
        judged &= np.any(sizes, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = {each: np.log10(records[each].to_numpy()) for each in KEYWORDS if each in records}
        ratios = {
            ratio: np.sum([power * logs[each] for each, power in _powers(ratio).items()], axis=0)
            for ratio in _PROPORTIONS
            if _powers(ratio).keys() <= logs.keys()
        }
    return {ratio: np.where(np.isfinite(values) & judged, values, np.nan) for ratio, values in ratios.items()}


def _earliest(times: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Mark the first day of the `known` records, or the first two-hundredth of them if that is more."""
    ordered = np.sort(times[known])
    return known & (times <= max(ordered[0] + np.timedelta64(1, "D"), ordered[len(ordered) // 200]))


def _size_of_sample(harps: np.ndarray, times: np.ndarray) -> int:
    """Return the place, from 0 to 3, of the limits in `_PROPORTIONS` that hold for so many records and regions."""
    records = len(np.unique(harps * 10**7 + times.astype("datetime64[96m]").astype(np.int64)))
    if len(np.unique(harps)) >= _MANY_REGIONS:
        return 3 if records >= 75 else 2
    return 1 if records >= 10 else 0


def _powers(ratio: str) -> dict[str, int]:
    """Return each keyword's exponent in a ratio such as "TOTPOT/USFLUX"."""
    above, *below = ratio.split("/")
    return {above: 1} | dict.fromkeys(below, -1)


def _symptom(keyword: str, column: pd.Series) -> str:
    """Say what is wrong with a keyword's values, or return ""."""
    sample = column.to_numpy()[:: len(column) // _JUDGED_ROWS + 1]
    values = sample[np.isfinite(sample) & (sample != 0) & (sample > _FILL_BELOW)]
    if keyword not in SIGNED_KEYWORDS:
        # A single negative value, such as -1, marks what is missing.
        if len(np.unique(values[values < 0])) > max(1, 0.05 * len(sample)):
            return _NEGATIVE
        values = values[values != -1]
    low, high = _SIZES[keyword]
    odd = values[(np.abs(values) < low) | (np.abs(values) > high)]
    # In a table that was joined from several, only a part may be rescaled. A forecast flags the few too large values.
    is_partly_rescaled = len(np.unique(odd[np.abs(odd) < low])) > max(2, len(values) / 10)
    if len(odd) <= len(values) / 2 and not is_partly_rescaled:
        return ""
    usual = np.median(odd)
    could_be_logarithm = KEYWORDS[keyword].floor and np.log10(max(low, 10)) < usual < np.log10(high)
    cause = "a logarithm" if could_be_logarithm else "another unit, or a rescaled value"
    if keyword == "R_VALUE" and high < usual < high * np.log(10):
        cause = "a natural logarithm, or another unit"
    return f"{len(odd) / len(values):.0%} of its values, such as {usual:.3g}, suggest {cause}"


def _rescaled_keyword(wrong: list[str], offsets: dict[str, float]) -> tuple[str, str]:
    """Return the keyword whose rescaling best explains the `wrong` ratios, and a description of its fault.

    `offsets` holds each ratio's distance from its usual value, in dex. Each keyword's shift is fitted to these by
    least squares, weighted by the ratios' usual spread.
    """
    weights = np.array([np.ptp(_PROPORTIONS[ratio][-1]) ** -2.0 for ratio in offsets])
    shifts, explained = {}, {}
    for keyword in (keyword for ratio in wrong for keyword in _powers(ratio)):
        powers = np.array([_powers(ratio).get(keyword, 0) for ratio in offsets])
        shifts[keyword] = (weights * powers) @ list(offsets.values()) / (weights @ powers**2)
        explained[keyword] = round(shifts[keyword] ** 2 * (weights @ powers**2), 6)
    keyword = max(explained, key=explained.__getitem__)
    factor = float(f"{10 ** abs(shifts[keyword]):.1g}")
    size = f"it is about {factor:,g} times too {'large' if shifts[keyword] > 0 else 'small'}"
    return keyword, f"{size} beside the other keywords, as in another unit or a logarithm"


def _refuse(name: str, keyword: str, symptom: str) -> NoReturn:
    raise InputError(
        f"{name}: {keyword} is not in its physical units, {KEYWORDS[keyword].unit}: {symptom}. "
        "Give the keywords as JSOC does, or give such a column another name."
    )
