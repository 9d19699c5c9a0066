"""Which cases a method learns from, and which it is tested on."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heliaster.errors import InputError, LeakageWarning, warn
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.splits import group_folds

_FEWEST_FLARING_REGIONS = 10
_USUAL_FOLD_COUNT = 5
_MOST_FOLDS = 100
# A region that is still in view in a new year first appeared less than a solar rotation before.
_ROTATION = pd.Timedelta(days=27)
_TRAINING_NAMES = ("train", "training", "val", "valid", "validation", "dev")
_TEST_NAMES = ("test", "testing")


class Fold(NamedTuple):
    """Masks of the cases to learn from and to test.

    A fold with an `until` stands for the model that `train` makes from all the inputs up to that time.
    """

    name: str
    train: np.ndarray
    test: np.ndarray
    until: pd.Timestamp | None = None


def year_folds(cases: Cases, years: Sequence[int] | None = None) -> list[Fold]:
    """Test on each year, after learning from cases that were settled before it began.

    By region, learning ends on the day on which the first of the tested regions appeared.
    By default the years are all those that follow at least ten flaring regions.
    """
    times = cases.samples.table["issue_time"]
    issued_in = times.dt.year.to_numpy()
    closes = times + pd.Timedelta(hours=cases.target.horizon_h)

    def fold(year: int) -> Fold:
        test = issued_in == year
        if not test.any():
            raise InputError(f"No labelled case lies in {year}. Choose `years=` that the inputs cover.")
        new_year = pd.Timestamp(year=year, month=1, day=1)
        of_tested_region = np.isin(cases.groups, cases.groups[test])
        if cases.samples.by == "harp":
            return Fold(str(year), (closes < new_year).to_numpy() & ~of_tested_region, test)
        first_seen = times[of_tested_region & (times > new_year - _ROTATION)].min()
        until = min(first_seen.floor("D"), new_year)
        return Fold(str(year), (closes <= until).to_numpy() & ~of_tested_region, test, until)

    folds = [fold(year) for year in np.unique(issued_in if years is None else years)]
    needed = _FEWEST_FLARING_REGIONS if years is None else 1
    usable = [fold for fold in folds if _flaring_regions(cases, fold.train) >= needed]
    if not usable or (years is not None and len(usable) < len(folds)):
        raise InputError(
            f"Too few flaring regions come before {folds[0 if years else -1].name} to learn from. Give earlier "
            "records, or use `split='regions'`."
        )
    return usable


def region_folds(cases: Cases, count: int | None, seed: int = 0) -> list[Fold]:
    """Deal the regions into `count` folds, and test on each after learning from the others.

    By default there are five folds, or one for each flaring region if there are fewer of those.
    """
    flaring = _flaring_regions(cases, np.ones(len(cases), bool))
    if count is None:
        count = max(min(_USUAL_FOLD_COUNT, flaring), 2)
    if not 2 <= count <= flaring:
        raise InputError(
            f"Cannot make {count} folds of {flaring} flaring regions. Ask for two or more, and no more than that."
        )
    dealt = group_folds(cases.groups, cases.labels, count, seed)
    return [Fold(str(fold + 1), dealt != fold, dealt == fold) for fold in range(count)]


def with_images_only(folds: Sequence[Fold], cases: Cases) -> list[Fold]:
    """Test only the cases that have an image, because no other case can show what images add.

    The methods still learn from all the training cases. A fold that is left with nothing to test is dropped.
    """
    has_image = cases.samples.images.notna().to_numpy()
    kept = [fold._replace(test=fold.test & has_image) for fold in folds if (fold.test & has_image).any()]
    if not kept:
        raise InputError(
            "No test case has an image. Check the images' times and regions. Images that name only NOAA regions "
            "may need `by='region'`."
        )
    return kept


def named_folds(names: pd.Series, in_turn: bool = False) -> list[Fold]:
    """Test each name's cases after learning from all others, or only from those that sort before it if `in_turn`.

    Names that only say "train", "validation" and "test" make one fold. Cases with no name are left out.
    """
    roles = names.astype("str").str.lower()
    train, test = roles.isin(_TRAINING_NAMES).to_numpy(), roles.isin(_TEST_NAMES).to_numpy()
    if train.any() or test.any():
        if len(odd := names[~train & ~test].dropna()):
            raise InputError(f"The fold {odd.iloc[0]!r} is none of train, validation and test. Correct it.")
        if not (train.any() and test.any()):
            raise InputError(
                "The column of folds needs rows that say train and rows that say test. Add both."
            )
        return [Fold("test", train, test)]
    order = sorted(names.dropna().unique(), key=in_order)
    if not 2 <= len(order) <= _MOST_FOLDS:
        raise InputError(
            f"The column of folds has {len(order):,} different values. Give from 2 to {_MOST_FOLDS}."
        )
    return [
        Fold(
            name,
            names.isin(order[:place] + order[place + 1 :] * (not in_turn)).to_numpy(),
            (names == name).to_numpy(),
        )
        for place, name in enumerate(order)
        if place or not in_turn
    ]


def in_order(name: str) -> list[str | int]:
    """Sort partition2 before partition10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def given_folds(splits: Iterable[tuple[Any, Any]], count: int) -> list[Fold]:
    """Turn pairs of training and test positions, or masks, among `count` cases into folds."""

    def mask(rows: Any) -> np.ndarray:
        marked = np.zeros(count, bool)
        marked[np.asarray(rows)] = True
        return marked

    try:
        folds = [Fold(str(place), mask(train), mask(test)) for place, (train, test) in enumerate(splits, 1)]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"Each fold must be a pair of masks or positions among the {count:,} cases."
        ) from error
    if not (folds and all(fold.train.any() and fold.test.any() for fold in folds)):
        raise InputError("Each fold needs cases to learn from and cases to test. Check the folds.")
    if np.sum([fold.test for fold in folds], axis=0).max() > 1 or any(
        (fold.train & fold.test).any() for fold in folds
    ):
        raise InputError("A case is tested twice, or by a fold that learns from it. Check the folds.")
    return folds


def warn_of_shared_regions(cases: Cases, folds: list[Fold]) -> str:
    """Warn if a fold tests a region that it also learns from, and return words for the split's description."""
    shared = np.any([fold.test & np.isin(cases.groups, cases.groups[fold.train]) for fold in folds], axis=0)
    if shared.any():
        warn(
            f"{len(np.unique(cases.groups[shared])):,} regions lie on both sides of a fold, with {shared.sum():,} "
            "test cases. A method can learn them by heart, so its scores will be too good.",
            LeakageWarning,
        )
    return ", with regions on both sides" * bool(shared.any())


def _flaring_regions(cases: Cases, rows: np.ndarray) -> int:
    return len(np.unique(cases.groups[rows & (cases.labels == 1)]))
