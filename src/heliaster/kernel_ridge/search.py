"""The default kernel widths of `KernelRidgeCV`, and the splits of the rows on which settings are scored."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import pdist, squareform
from sklearn.model_selection import GroupKFold, check_cv

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array, as_dense
from heliaster.kernel_ridge.kernels import NAMES

_SAMPLE_ROWS = 1000
# The smallest gamma, times the median squared distance between rows. The fit is then close to a plane.
_WIDEST = 1 / 256
_RATIO_BETWEEN_GAMMAS = 4
_MOST_GAMMAS = 12


def default_gammas(kernel: Any, X: Array) -> list[float | None]:
    """Return increasing gammas, for kernels from far wider than the data to as narrow as the gaps between rows.

    The result is [None], the kernel's own default, if the kernel does not depend on distance or all rows are equal.
    """
    if kernel not in NAMES:
        return [None]
    sample_rows = np.random.default_rng(0).permutation(X.shape[0])[:_SAMPLE_ROWS]
    sample = as_dense(X[sample_rows]).astype(np.float64)
    pairs = pdist(sample, "cityblock" if kernel == "laplacian" else "sqeuclidean")
    apart = pairs > 0
    if not apart.any():
        return [None]
    distances = squareform(pairs)
    to_nearest = distances.min(axis=1, where=distances > 0, initial=np.inf)
    smallest = _WIDEST / np.median(pairs[apart])
    largest = 1 / np.median(to_nearest)
    n_steps = round(np.log(largest / smallest) / np.log(_RATIO_BETWEEN_GAMMAS))
    return np.geomspace(smallest, largest, min(_MOST_GAMMAS, 1 + n_steps)).tolist()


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
                "Cross-validation cannot hold out the one sample or group that there is. Give two or more."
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
