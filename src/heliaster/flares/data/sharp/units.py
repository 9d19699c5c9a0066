"""Detect SHARP keywords that are not in JSOC's units, such as logarithms, z-scores or SI values.

A header does not show the unit, so two checks look at the values. `check_sizes` compares each keyword with its
real range, and `check_proportions` compares the ratios between keywords with theirs.
"""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.keywords import KEYWORDS, SIGNED_KEYWORDS

# The usual range of each keyword's size. Each holds all but a few of 470,000 real records.
_REAL_RANGES = {
    **{"TOTUSJH": (1e-3, 1e5), "TOTPOT": (1e15, 1e26), "TOTUSJZ": (1e7, 1e16), "ABSNJZH": (1e-4, 3e4)},
    **{"SAVNCPP": (1e6, 1e15), "USFLUX": (2e16, 1e24), "AREA_ACR": (1e-2, 2e4), "MEANPOT": (5, 1e6)},
    **{"R_VALUE": (0.02, 6.5), "SHRGT45": (0, 100), "MEANGAM": (4, 90), "MEANSHR": (3, 180)},
    **{"MEANGBT": (5, 1e3), "MEANGBZ": (5, 1e3), "MEANGBH": (5, 1e3)},
    **{"MEANJZD": (0, 100), "MEANJZH": (0, 0.3), "MEANALP": (0, 0.5)},
}
_NEGATIVE = "many of its values are negative, as z-scores are"
_FILL_BELOW = -90  # as -99 and -9999 are
_JUDGED_ROWS = 5000

# Keywords that are sums over a region grow together, so their ratios reveal much smaller errors than their sizes do.
# Each entry gives the percentile of log10(ratio) that varies least among real tables, and then that percentile's
# (low, high) limits for four sizes of table:
#   0. a few records,
#   1. at least ten records that are 96 minutes apart,
#   2. at least five regions,
#   3. at least 75 such records of at least five regions.
# The limits admit every selection by region and time from 460,000 real records of both series, and tables of only
# the largest or only the smallest regions.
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
# In a region below both of these values, noise dominates the ratios, so the region is not judged.
_LEAST_JUDGED = {"USFLUX": 1e21, "TOTUSJZ": 1.5e12}
_MANY_REGIONS = 5


def check_sizes(keywords: Mapping[str, pd.Series], name: str) -> None:
    """Refuse a table in which a SHARP keyword has many values outside the range of real active regions.

    `keywords` maps each keyword to its column, and `name` is the table's name in the message.
    """
    symptoms = {keyword: _symptom(keyword, column) for keyword, column in keywords.items()}
    wrong = [keyword for keyword, symptom in symptoms.items() if symptom]
    if wrong:
        # Negative values name the cause best, so they are reported first.
        first, *others = sorted(wrong, key=lambda keyword: symptoms[keyword] != _NEGATIVE)
        also = f". The same goes for {', '.join(others)}" if others else ""
        _refuse(name, first, symptoms[first] + also)


def check_proportions(records: pd.DataFrame, name: str) -> None:
    """Refuse a table in which one SHARP keyword is too large or too small relative to the others.

    A wrong unit affects a whole column. If the earliest records are in proportion and only later ones are not,
    there is a warning in place of the error, so that a forecast never depends on records that come after it.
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
        warn(
            f"{name}: check the unit of {keyword} after the earliest records, which look right. In the later "
            f"records {symptom}."
        )


def out_of_proportion(latest: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """Return True for each record at whose issue time some SHARP keyword seems to be in a wrong unit.

    `latest` holds one record for each HARP and issue time, and `times` holds those issue times. The ratios
    between keywords are judged over all the records of one issue time together.
    """
    time_index, distinct_times = pd.factorize(times)
    marked = np.zeros(len(distinct_times), bool)
    for ratio, values in _log_ratios(latest).items():
        percentile, *limits = _PROPORTIONS[ratio]
        known = ~np.isnan(values)
        counts = np.bincount(time_index[known], minlength=len(distinct_times))
        # The values are sorted by time and then by size, so each time's percentile has a known place among them.
        order = np.lexsort([values[known], time_index[known]])
        ranked = np.append(values[known][order], np.nan)
        first_of_time = np.cumsum(counts) - counts
        place = first_of_time + np.maximum(counts - 1, 0) * percentile / 100
        low, high = np.where((counts >= _MANY_REGIONS)[:, None], limits[2], limits[0]).T
        # Of the two records beside the percentile, both must be beyond a limit.
        too_low = ranked[np.ceil(place).astype(int)] < low
        too_high = ranked[np.floor(place).astype(int)] > high
        marked |= (too_low | too_high) & (counts > 0)
    return marked[time_index]


def _log_ratios(records: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return log10 of each keyword ratio in `_PROPORTIONS`, with NaN for records of bad quality or tiny regions."""
    judged = ~records["bad_quality"].to_numpy() if "bad_quality" in records else True
    large_enough = [
        records[each].to_numpy() > least for each, least in _LEAST_JUDGED.items() if each in records
    ]
    if large_enough:
        judged &= np.any(large_enough, axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = {each: np.log10(records[each].to_numpy()) for each in KEYWORDS if each in records}
        ratios = {
            ratio: np.sum([power * logs[each] for each, power in _powers(ratio).items()], axis=0)
            for ratio in _PROPORTIONS
            if _powers(ratio).keys() <= logs.keys()
        }
    return {ratio: np.where(np.isfinite(values) & judged, values, np.nan) for ratio, values in ratios.items()}


def _earliest(times: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return True for the `known` records of the table's first day, or for their earliest 0.5% if those are more."""
    ordered = np.sort(times[known])
    return known & (times <= max(ordered[0] + np.timedelta64(1, "D"), ordered[len(ordered) // 200]))


def _size_of_sample(harps: np.ndarray, times: np.ndarray) -> int:
    """Return which of the four sizes of table in `_PROPORTIONS`, from 0 to 3, these records amount to."""
    # Records of one HARP within the same 96 minutes are nearly identical, so they count once.
    step_number = times.astype("datetime64[96m]").astype(np.int64)
    records = len(np.unique(harps * 10**7 + step_number))
    if len(np.unique(harps)) >= _MANY_REGIONS:
        return 3 if records >= 75 else 2
    return 1 if records >= 10 else 0


def _powers(ratio: str) -> dict[str, int]:
    """Return each keyword's exponent in a ratio such as "TOTPOT/USFLUX"."""
    above, *below = ratio.split("/")
    return {above: 1} | dict.fromkeys(below, -1)


def _symptom(keyword: str, column: pd.Series) -> str:
    """Return words that say why a keyword's values cannot be in JSOC's units, or "" if they look right."""
    sample = column.to_numpy()[:: len(column) // _JUDGED_ROWS + 1]
    values = sample[np.isfinite(sample) & (sample != 0) & (sample > _FILL_BELOW)]
    if keyword not in SIGNED_KEYWORDS:
        # A single negative value, such as -1, marks what is missing.
        if len(np.unique(values[values < 0])) > max(1, 0.05 * len(sample)):
            return _NEGATIVE
        values = values[values != -1]
    low, high = _REAL_RANGES[keyword]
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
    return keyword, f"{size} relative to the other keywords, which suggests another unit or a logarithm"


def _refuse(name: str, keyword: str, symptom: str) -> NoReturn:
    """Raise the error for a keyword in a wrong unit. `symptom` says what is wrong with its values."""
    raise InputError(
        f"{name}: {keyword} is not in its physical units, {KEYWORDS[keyword].unit}: {symptom}. Give the "
        "keyword in JSOC's units. To use a rescaled keyword as a feature, give its column another name."
    )
