"""Refuse keywords that are not in JSOC's units, which a column's name does not show."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.keywords import KEYWORDS, SIGNED_KEYWORDS

# Each range holds all but a few of 470,000 real records.
_SIZES = {
    **{"TOTUSJH": (1e-3, 1e5), "TOTPOT": (1e15, 1e26), "TOTUSJZ": (1e7, 1e16), "ABSNJZH": (1e-4, 3e4)},
    **{"SAVNCPP": (1e6, 1e15), "USFLUX": (2e16, 1e24), "AREA_ACR": (1e-2, 2e4), "MEANPOT": (5, 1e6)},
    **{"R_VALUE": (0.02, 6.5), "SHRGT45": (0, 100), "MEANGAM": (4, 90), "MEANSHR": (3, 180)},
    **{"MEANGBT": (5, 1e3), "MEANGBZ": (5, 1e3), "MEANGBH": (5, 1e3)},
    **{"MEANJZD": (0, 100), "MEANJZH": (0, 0.3), "MEANALP": (0, 0.5)},
}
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
    """Refuse the table `name` if many values of one of its `keywords` are no values of a real region."""
    symptoms = {keyword: _symptom(keyword, _sample(column)) for keyword, column in keywords.items()}
    if wrong := sorted(filter(symptoms.get, symptoms), key=lambda each: "z-scores" not in symptoms[each]):
        others = f". The same goes for {', '.join(wrong[1:])}" * (len(wrong) > 1)
        _refuse(name, wrong[0], symptoms[wrong[0]] + others)


def check_proportions(records: pd.DataFrame, name: str) -> None:
    """Refuse the table `name` if a keyword of its good `records` is out of proportion to the others throughout."""
    sample = records.iloc[:: len(records) // _JUDGED_ROWS + 1]
    harps, times = sample["harpnum"].to_numpy(), sample["time"].to_numpy()
    offsets, odd, wrong = {}, [], []
    for ratio, values in _log_ratios(sample).items():
        if (known := ~np.isnan(values)).any():
            percentile, *limits = _PROPORTIONS[ratio]
            low, high = limits[_breadth(harps[known], times[known])]
            whole, early = (
                np.percentile(values[rows], percentile) for rows in (known, _earliest(times, known))
            )
            offsets[ratio] = whole - np.mean(limits[-1])
            odd += [] if low <= whole <= high else [ratio]
            # Another unit spoils a whole column. Later records alone are changed in tests for look-ahead.
            wrong += [ratio] if max(whole, early) < low or min(whole, early) > high else []
    if wrong:
        _refuse(name, *_culprit(wrong, offsets))
    if odd:
        keyword, symptom = _culprit(odd, offsets)
        warn(f"{name}: check {keyword} after the earliest records: {symptom}.")


def out_of_proportion(latest: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """Mark the `times` at which the HARPs' `latest` records, taken together, have a keyword out of proportion."""
    moments, distinct = pd.factorize(times)
    odd = np.zeros(len(distinct), bool)
    for ratio, values in _log_ratios(latest).items():
        percentile, *limits = _PROPORTIONS[ratio]
        known = ~np.isnan(values)
        counts = np.bincount(moments[known], minlength=len(distinct))
        ranked = np.append(values[known][np.lexsort([values[known], moments[known]])], np.nan)
        # Of the two records beside the percentile, both must be out.
        place = np.cumsum(counts) - counts + np.maximum(counts - 1, 0) * percentile / 100
        low, high = np.where((counts >= _MANY_REGIONS)[:, None], limits[2], limits[0]).T
        out = (ranked[np.ceil(place).astype(int)] < low) | (ranked[np.floor(place).astype(int)] > high)
        odd |= out & (counts > 0)
    return odd[moments]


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


def _sample(column: pd.Series) -> np.ndarray:
    return column.to_numpy()[:: len(column) // _JUDGED_ROWS + 1]


def _earliest(times: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Mark the first day of the `known` records, or the first two-hundredth of them if that is more."""
    ordered = np.sort(times[known])
    return known & (times <= max(ordered[0] + np.timedelta64(1, "D"), ordered[len(ordered) // 200]))


def _breadth(harps: np.ndarray, times: np.ndarray) -> int:
    """Return which of a ratio's limits hold for these records."""
    distinct = len(np.unique(harps * 10**7 + times.astype("datetime64[96m]").astype(np.int64)))
    return 2 + (distinct >= 75) if len(np.unique(harps)) >= _MANY_REGIONS else int(distinct >= 10)


def _powers(ratio: str) -> dict[str, int]:
    above, *below = ratio.split("/")
    return {above: 1} | dict.fromkeys(below, -1)


def _symptom(keyword: str, sample: np.ndarray) -> str:
    """Say what is wrong with a keyword's values, or return ""."""
    values = sample[np.isfinite(sample) & (sample != 0) & (sample > _FILL_BELOW)]
    if keyword not in SIGNED_KEYWORDS:
        # A lone value such as -1 marks what is missing.
        if len(np.unique(values[values < 0])) > max(1, 0.05 * len(sample)):
            return "many of its values are negative, as z-scores are"
        values = values[values != -1]
    low, high = _SIZES[keyword]
    odd = values[(np.abs(values) < low) | (np.abs(values) > high)]
    # Joined tables may differ. Rescaling shrinks values, and a forecast flags the few that are too large.
    mixed = len(np.unique(odd[np.abs(odd) < low])) > max(2, len(values) / 10)
    if len(odd) <= len(values) / 2 and not mixed:
        return ""
    usual = np.median(odd)
    logarithm = KEYWORDS[keyword].floor and np.log10(max(low, 10)) < usual < np.log10(high)
    guess = "a logarithm" if logarithm else "another unit, or a rescaled value"
    guess = "a natural logarithm, or another unit" if keyword == "R_VALUE" and high < usual < 15 else guess
    return f"{len(odd) / len(values):.0%} of its values, such as {usual:.3g}, suggest {guess}"


def _culprit(wrong: list[str], offsets: dict[str, float]) -> tuple[str, str]:
    """Return the keyword whose rescaling would best mend the `wrong` ratios, and what is wrong with it."""

    def fit(keyword: str) -> tuple[float, float]:
        powers = np.array([_powers(ratio).get(keyword, 0) for ratio in offsets])
        weights = np.array([np.ptp(_PROPORTIONS[ratio][-1]) ** -2.0 for ratio in offsets])
        shift = (weights * powers) @ list(offsets.values()) / (weights @ powers**2)
        return round(shift**2 * (weights @ powers**2), 6), shift

    fits = {keyword: fit(keyword) for ratio in wrong for keyword in _powers(ratio)}
    keyword = max(fits, key=lambda each: fits[each][0])
    ratio, shift = next(ratio for ratio in wrong if keyword in _powers(ratio)), fits[keyword][1]
    beside = " and ".join(each for each in _powers(ratio) if each != keyword)
    size = f"it is about {float(f'{10 ** abs(shift):.1g}'):,g} times too {'large' if shift > 0 else 'small'}"
    return keyword, size + f" for its {beside}" * bool(beside) + ", as in another unit or a logarithm"


def _refuse(name: str, keyword: str, symptom: str) -> NoReturn:
    raise InputError(
        f"{name}: {keyword} is not in its physical units, {KEYWORDS[keyword].unit}: {symptom}. "
        "Give the keywords as JSOC does, or give such a column another name."
    )
