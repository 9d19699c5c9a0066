"""The splits into training and test rows on which `KernelRidgeCV` scores its settings."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, check_cv

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array


@dataclass(frozen=True)
class Splits:
    """The splits of a cross-validation.

    Attributes
    ----------
    left_out
        For each split, the increasing numbers of the rows that are not used for training.
    scored
        The positions, in all of `left_out` laid end to end, of the test rows. A split may leave out rows that
        it does not test, as a split of a time series leaves out the far future.
    """

    left_out: list[Array]
    scored: Array

    @classmethod
    def of(cls, cv: Any, X: Array, y: Array, groups: ArrayLike | None) -> Self:
        """Check the arguments `cv` and `groups` of `KernelRidgeCV`, and return their splits."""
        rows = np.arange(len(y))
        labels = rows if groups is None else np.asarray(groups)
        if labels.shape != rows.shape:
            raise InputError(f"`groups=` has shape {labels.shape}. Give one label for each of {len(y)} rows.")
        _, group_numbers, group_sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(group_sizes) < 2:
            raise InputError(
                "Cross-validation needs two or more rows, or groups of rows, but there is only one sample or group."
            )
        if cv is None:
            rows_by_group = np.argsort(group_numbers, kind="stable")
            return cls(np.split(rows_by_group, np.cumsum(group_sizes)[:-1]), rows)

        splitter = GroupKFold(int(cv)) if isinstance(cv, Integral) and groups is not None else check_cv(cv)
        left_out, scored = [], []
        for train, test in splitter.split(X, y, groups):
            not_trained = np.delete(rows, train)
            is_tested = np.isin(not_trained, rows[test])
            has_training_rows = len(not_trained) < len(rows)
            training_rows_differ = len(rows[train]) + len(not_trained) == len(rows)
            test_rows_differ = is_tested.sum() == len(rows[test])
            if not (has_training_rows and is_tested.any() and training_rows_differ and test_rows_differ):
                raise InputError("Each split of `cv=` needs training rows and test rows, with no row twice.")
            left_out.append(not_trained)
            scored.append(is_tested)
        if not scored:
            raise InputError("`cv=` gives no splits. Give a number of folds, a splitter or a list of splits.")
        return cls(left_out, np.flatnonzero(np.concatenate(scored)))

    @cached_property
    def tested(self) -> Array:
        """The row numbers of the test rows of all splits, laid end to end."""
        return np.concatenate(self.left_out)[self.scored]

    @cached_property
    def leave_one_out(self) -> bool:
        """Whether every split leaves out a single row."""
        return all(len(rows) == 1 for rows in self.left_out)
