"""Detect sunspot areas in a wrong unit, by comparing them with the usual areas of their McIntosh classes."""

import numpy as np
import pandas as pd

from heliaster.tables import Table

# A group's area in millionths of a hemisphere, by the letter of its largest penumbra: the median since 1996,
# and a limit well above the largest.
_USUAL_AREA = {"X": 10, "R": 20, "S": 60, "A": 100, "H": 300, "K": 420}
_LARGEST_AREA = {"X": 500, "R": 500, "S": 1500, "A": 1500, "H": 5000, "K": 7000}
# AR 12192 kept up 5.6 times the usual area of its class, and no day or region with penumbrae fell below 0.27 of it.
_LARGEST_MEDIAN_RATIO, _SMALLEST_MEDIAN_RATIO, _ROWS_FOR_MEDIAN = 6, 0.22, 5


def too_large(summaries: pd.DataFrame) -> np.ndarray:
    """Return True for each region summary whose spot area is larger than any real group of its McIntosh class."""
    return (summaries["area"] > _by_penumbra(summaries, _LARGEST_AREA)).to_numpy()


def check_areas(table: Table, summaries: pd.DataFrame) -> None:
    """Refuse region summaries in which most spot areas are too large or too small for their McIntosh classes."""
    usual = _by_penumbra(summaries, _USUAL_AREA)
    # Areas are rounded to tens, and the smallest to zero.
    ratio = (summaries["area"] + 10) / (usual + 10)
    remedy = "for a group of its class. Give sunspot areas in millionths of a solar hemisphere, as SWPC does."
    large = ratio > _LARGEST_MEDIAN_RATIO if ratio.count() >= _ROWS_FOR_MEDIAN else too_large(summaries)
    if large.sum() > ratio.count() / 2:
        table.refuse("area", large, f"is too large {remedy}")
    small = ratio < _SMALLEST_MEDIAN_RATIO
    with_penumbra = ratio[usual >= _USUAL_AREA["S"]].count()
    if small.sum() > max(with_penumbra / 2, 1):
        table.refuse("area", small, f"is too small {remedy}")


def _by_penumbra(summaries: pd.DataFrame, areas: dict[str, int]) -> pd.Series:
    """Look up each row's value in `areas` by the second letter of its McIntosh class, which is its penumbra."""
    return summaries["spot_class"].str[1].map(areas).astype("float64")
