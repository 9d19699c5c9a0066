"""Cross-validation folds: the cases that a method is trained on, and the cases that it is tested on."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.wording import counted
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
    """One split of the cases into a training set and a test set.

    Attributes
    ----------
    name
        The fold's label, such as "2013" or "1".
    train, test
        Boolean arrays of shape (cases,).
    until
        If this time is set, the fold's model is the one that `train` makes from all the inputs up to the
        time. Otherwise the model is fitted to the training cases alone.
    """

    name: str
    train: np.ndarray
    test: np.ndarray
    until: pd.Timestamp | None = None


def year_folds(cases: Cases, years: Sequence[int] | None = None) -> list[Fold]:
    """Return one fold for each test year, which trains on the cases whose outcome was known before that year.

    No region is in both the training set and the test set. If the cases are NOAA regions, training ends on
    the day on which the first tested region appeared. By default, a year is tested if at least ten regions
    flared before it.
    """
    times = cases.samples.table["issue_time"]
    issued_in = times.dt.year.to_numpy()
    window_end = times + pd.Timedelta(hours=cases.target.horizon_h)

    def fold(year: int) -> Fold:
        test = issued_in == year
        if not test.any():
            raise InputError(
                f"The year {year} cannot be tested, because no case in it has a known outcome. Choose "
                "`years=` that the inputs cover."
            )
        new_year = pd.Timestamp(year=year, month=1, day=1)
        of_tested_region = np.isin(cases.groups, cases.groups[test])
        if cases.samples.by == "harp":
            return Fold(str(year), (window_end < new_year).to_numpy() & ~of_tested_region, test)
        first_seen = times[of_tested_region & (times > new_year - _ROTATION)].min()
        until = min(first_seen.floor("D"), new_year)
        return Fold(str(year), (window_end <= until).to_numpy() & ~of_tested_region, test, until)

    folds = [fold(year) for year in np.unique(issued_in if years is None else years)]
    needed = _FEWEST_FLARING_REGIONS if years is None else 1
    usable = [fold for fold in folds if _flaring_regions(cases, fold.train) >= needed]
    if not usable or (years is not None and len(usable) < len(folds)):
        year = folds[0 if years else -1].name
        raise InputError(
            f"Too few regions flared before {year} to train a model for that year. Give earlier records, or "
            "use `split='regions'` to split the regions into folds."
        )
    return usable


def region_folds(cases: Cases, count: int | None, seed: int = 0) -> list[Fold]:
    """Split the regions into `count` folds, and test each fold with a model trained on the other folds.

    All the cases of a region stay in one fold. The default is five folds, or one for each region that flared
    if fewer than five did.
    """
    flaring = _flaring_regions(cases, np.ones(len(cases), bool))
    if count is None:
        count = max(min(_USUAL_FOLD_COUNT, flaring), 2)
    if not 2 <= count <= flaring:
        raise InputError(
            f"The regions cannot be split into {count} folds. At least 2 folds are needed, each fold needs "
            f"a region that flared, and {flaring} flared. Change `folds=`, or give more records."
        )
    fold_of_case = group_folds(cases.groups, cases.labels, count, seed)
    return [Fold(str(fold + 1), fold_of_case != fold, fold_of_case == fold) for fold in range(count)]


def with_images_only(folds: Sequence[Fold], cases: Cases) -> list[Fold]:
    """Return the folds with their test sets reduced to the cases that have a magnetogram.

    Only those cases can show what the images add. The training sets are unchanged. A fold that is left with
    no test case is dropped.
    """
    has_image = cases.samples.images.notna().to_numpy()
    kept = [fold._replace(test=fold.test & has_image) for fold in folds if (fold.test & has_image).any()]
    if not kept:
        raise InputError(
            "No test case has a magnetogram. Check that the images have the same times and regions as the "
            "cases. If the images are labelled only with NOAA region numbers, try `by='region'`."
        )
    return kept


def named_folds(names: pd.Series, in_turn: bool = False) -> list[Fold]:
    """Return the folds that a column of the user's table defines. `names` gives each case's value in that column.

    Each value's cases are tested with a model trained on all the other values. With `in_turn`, the model is
    trained only on the values that sort earlier, and the first value is not tested. The values "train",
    "validation" and "test" define a single fold. Cases with no value are left out.
    """
    roles = names.astype("str").str.lower()
    train = roles.isin(_TRAINING_NAMES).to_numpy()
    test = roles.isin(_TEST_NAMES).to_numpy()
    if train.any() or test.any():
        other_names = names[~train & ~test].dropna()
        if len(other_names):
            raise InputError(
                f"The column of folds mixes {other_names.iloc[0]!r} with values such as train or test. Use "
                "only train, validation and test, or use only names of folds."
            )
        if not (train.any() and test.any()):
            lacking = "test" if train.any() else "train"
            raise InputError(
                f"No row says {lacking} in the column of folds. Mark some rows as train and others as test."
            )
        return [Fold("test", train, test)]

    order = sorted(names.dropna().unique(), key=_natural_order)
    if not 2 <= len(order) <= _MOST_FOLDS:
        raise InputError(
            f"The column of folds has {counted(len(order), 'different value')}, and each value names one "
            f"fold. Give a column with 2 to {_MOST_FOLDS} different values."
        )
    folds = []
    for index, name in enumerate(order):
        training_names = order[:index] if in_turn else order[:index] + order[index + 1 :]
        if training_names:
            folds.append(Fold(name, names.isin(training_names).to_numpy(), (names == name).to_numpy()))
    return folds


def _natural_order(name: str) -> list[str | int]:
    """Return a sort key that compares digits as numbers, so that "partition2" precedes "partition10"."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def given_folds(splits: Iterable[tuple[Any, Any]], count: int) -> list[Fold]:
    """Return folds from the user's pairs of training and test cases, as indices or boolean masks of `count` cases."""

    def mask(rows: Any) -> np.ndarray:
        marked = np.zeros(count, bool)
        marked[np.asarray(rows)] = True
        return marked

    try:
        folds = [Fold(str(place), mask(train), mask(test)) for place, (train, test) in enumerate(splits, 1)]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            "Each fold must be a pair (training cases, test cases). Give each of the two as indices from 0 "
            f"to {count - 1:,}, or as a boolean array of length {count:,}."
        ) from error
    if not (folds and all(fold.train.any() and fold.test.any() for fold in folds)):
        raise InputError(
            "The given folds are empty or incomplete. Give each fold both training and test cases."
        )
    if np.sum([fold.test for fold in folds], axis=0).max() > 1:
        raise InputError("A case is tested twice in the given folds. Put each case in at most one test set.")
    if any((fold.train & fold.test).any() for fold in folds):
        raise InputError(
            "A case is in both the training set and the test set of one fold. Remove it from one of the two."
        )
    return folds


def warn_of_shared_regions(cases: Cases, folds: list[Fold]) -> str:
    """Warn if any fold has the same region in its training set and its test set.

    The result is a clause that says so, to append to the description of the split, or "" if no region is shared.
    """
    shared = np.any([fold.test & np.isin(cases.groups, cases.groups[fold.train]) for fold in folds], axis=0)
    if not shared.any():
        return ""
    regions = counted(len(np.unique(cases.groups[shared])), "region")
    warn(
        f"The folds put {regions} in both a training set and its test set, which affects {shared.sum():,} "
        "test cases. A method can memorise a region, so the scores will overstate its skill. Keep each "
        "region in one fold.",
        LeakageWarning,
    )
    return ", with some regions in both training and test sets"


def _flaring_regions(cases: Cases, rows: np.ndarray) -> int:
    """Count the regions that flared, among the cases that the boolean array `rows` selects."""
    return len(np.unique(cases.groups[rows & (cases.labels == 1)]))
