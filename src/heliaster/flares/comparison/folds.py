"""Which cases a method learns from, and which it is tested on. No region is ever on both sides."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.samples.cases import Cases
from heliaster.flares.samples.splits import group_folds

_FEWEST_FLARING_REGIONS = 10


class Fold(NamedTuple):
    """Masks of the cases."""

    name: str
    train: np.ndarray
    test: np.ndarray


def year_folds(cases: Cases, years: Sequence[int] | None = None) -> list[Fold]:
    """Test on each year, after learning from cases that were settled before it began.

    By default the years are all those that follow at least ten flaring regions.
    """
    times = cases.samples.table["issue_time"]
    issued_in = times.dt.year.to_numpy()
    settled_in = (times + pd.Timedelta(hours=cases.target.horizon_h)).dt.year.to_numpy()

    def fold(year: int) -> Fold:
        test = issued_in == year
        if not test.any():
            raise InputError(f"No labelled case lies in {year}. Choose `years=` that the inputs cover.")
        return Fold(str(year), (settled_in < year) & ~np.isin(cases.groups, cases.groups[test]), test)

    folds = [fold(year) for year in np.unique(issued_in if years is None else years)]
    needed = _FEWEST_FLARING_REGIONS if years is None else 1
    usable = [fold for fold in folds if _flaring_regions(cases, fold.train) >= needed]
    if not usable or (years is not None and len(usable) < len(folds)):
        raise InputError(
            f"Too few flaring regions come before {folds[0 if years else -1].name} to learn from. Give earlier "
            "records, or use `split='regions'`."
        )
    return usable


def region_folds(cases: Cases, count: int, seed: int = 0) -> list[Fold]:
    """Deal the regions into `count` folds, and test on each after learning from the others."""
    flaring = _flaring_regions(cases, np.ones(len(cases), bool))
    if not 2 <= count <= flaring:
        raise InputError(
            f"Cannot make {count} folds of {flaring} flaring regions. Ask for two or more, and no more than that."
        )
    dealt = group_folds(cases.groups, cases.labels, count, seed)
    return [Fold(str(fold + 1), dealt != fold, dealt == fold) for fold in range(count)]


def _flaring_regions(cases: Cases, rows: np.ndarray) -> int:
    return len(np.unique(cases.groups[rows & (cases.labels == 1)]))
