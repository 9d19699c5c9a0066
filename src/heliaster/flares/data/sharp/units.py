"""Refuse keywords that are not in JSOC's units, which a column's name does not show."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.keywords import KEYWORDS, SIGNED_KEYWORDS

# Each range holds all but a few of 470,000 real records, so the median of a real table lies well inside.
_SIZES = {
    **{"TOTUSJH": (1e-3, 1e5), "TOTPOT": (1e15, 1e26), "TOTUSJZ": (1e7, 1e16), "ABSNJZH": (1e-4, 3e4)},
    **{"SAVNCPP": (1e6, 1e15), "USFLUX": (2e16, 1e24), "AREA_ACR": (1e-2, 2e4), "MEANPOT": (50, 1e6)},
    **{"R_VALUE": (0.02, 50), "SHRGT45": (0, 100), "MEANGAM": (4, 90), "MEANSHR": (3, 180)},
    **{"MEANGBT": (5, 1e3), "MEANGBZ": (5, 1e3), "MEANGBH": (5, 1e3)},
    **{"MEANJZD": (0, 100), "MEANJZH": (0, 0.3), "MEANALP": (0, 0.5)},
}
# Sums over a region grow with its flux, so their ratios to it show much smaller errors.
_PER_MAXWELL = {
    "TOTUSJH": (2e-21, 3e-18),
    "TOTPOT": (1e-2, 1e3),
    "TOTUSJZ": (2e-11, 1e-7),
    "AREA_ACR": (5e-22, 1e-17),
}
_FILL_BELOW = -90  # as -99 and -9999 are
_JUDGED_ROWS = 5000


def check_units(keywords: Mapping[str, pd.Series], name: str) -> None:
    """Refuse the table `name` if the usual value of one of its `keywords` is no value of a real region."""
    values = {}
    for keyword, column in keywords.items():
        sample = column.to_numpy()[:: len(column) // _JUDGED_ROWS + 1]
        usable = np.isfinite(sample) & (sample != 0) & (sample > _FILL_BELOW)
        if usable.any():
            values[keyword] = np.where(usable, sample, np.nan)
    wrong = [keyword for keyword, sample in values.items() if not _is_physical(keyword, sample)]
    if not wrong and "USFLUX" in values:
        sums = [keyword for keyword in _PER_MAXWELL if keyword in values]
        wrong = [each for each in sums if not _within(values[each] / values["USFLUX"], _PER_MAXWELL[each])]
        wrong = ["USFLUX"] if len(wrong) == len(sums) > 1 else wrong
    if wrong:
        first, *others = sorted(wrong, key=lambda keyword: not _often_negative(keyword, values[keyword]))
        raise InputError(
            f"{name}: {first} is not in its physical units, {KEYWORDS[first].unit}: {_symptom(first, values[first])}. "
            + f"The same goes for {', '.join(others)}. " * bool(others)
            + "Give the keywords as JSOC does, or give such a column another name."
        )


def _within(sample: np.ndarray, limits: tuple[float, float]) -> bool:
    known = sample[np.isfinite(sample)]
    return not len(known) or bool(limits[0] <= np.median(np.abs(known)) <= limits[1])


def _often_negative(keyword: str, sample: np.ndarray) -> bool:
    # A lone value such as -1 marks what is missing.
    negative = sample[sample < 0]
    return keyword not in SIGNED_KEYWORDS and len(np.unique(negative)) > max(1, 0.05 * len(sample))


def _is_physical(keyword: str, sample: np.ndarray) -> bool:
    if _often_negative(keyword, sample):
        return False
    marks_missing = keyword not in SIGNED_KEYWORDS and (sample == -1)
    return _within(np.where(marks_missing, np.nan, sample), _SIZES[keyword])


def _symptom(keyword: str, sample: np.ndarray) -> str:
    if _often_negative(keyword, sample):
        return "many of its values are negative, as z-scores are"
    usual, (low, high) = np.nanmedian(sample), _SIZES[keyword]
    logarithm = KEYWORDS[keyword].floor and usual > 0 and np.log10(max(low, 10)) < usual < np.log10(high)
    guess = "a logarithm" if logarithm else "another unit, or a rescaled value"
    return f"its median, {usual:.3g}, suggests {guess}"
