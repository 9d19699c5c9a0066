"""What `KernelRidgeCV` tries: kernel widths that suit the rows, and the splits that judge them."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GroupKFold, check_cv

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.kernels import NAMES

_SAMPLE_ROWS = 1000
_WIDEST = 1 / 256  # gamma times the median distance: the fit is then close to a plane
_STEP, _MOST_WIDTHS = 4, 12


def widths_for(kernel: Any, X: Any) -> list[float | None]:
    """Return gammas from far wider than the cloud of rows down to the gap between neighbours."""
    if kernel not in NAMES:
        return [None]
    sample = X[np.random.default_rng(0).permutation(X.shape[0])[:_SAMPLE_ROWS]].astype(np.float64)
    metric = "cityblock" if kernel == "laplacian" else "sqeuclidean"
    distances = pairwise_distances(sample.toarray() if issparse(sample) else sample, metric=metric)
    apart = distances > 0
    if not apart.any():
        return [None]
    nearest = np.median(np.where(apart, distances, np.inf).min(axis=1))
    widest, narrowest = _WIDEST / np.median(distances[apart]), 1 / nearest
    count = min(_MOST_WIDTHS, 1 + round(np.log(narrowest / widest) / np.log(_STEP)))
    return np.geomspace(widest, narrowest, count).tolist()


@dataclass(frozen=True)
class Splits:
    """The rows that each fit leaves out, in increasing order, and which of them, laid end to end, it is
    scored on."""

    left_out: list[Array]
    scored: Array

    @classmethod
    def of(cls, cv: Any, X: Array, y: Array, groups: ArrayLike | None) -> Self:
        rows = np.arange(len(y))
        labels = rows if groups is None else np.asarray(groups)
        if labels.shape != rows.shape:
            raise InputError(f"groups has shape {labels.shape}: give a label for each of {len(y)} rows")
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise InputError(
                "nothing is left to fit when the one sample or group is held out: give two or more"
            )
        if cv is None:
            return cls(np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1]), rows)
        splitter = GroupKFold(int(cv)) if isinstance(cv, Integral) and groups is not None else check_cv(cv)
        left_out, scored = [], []
        for train, test in splitter.split(X, y, groups):
            left_out.append(np.delete(rows, train))
            scored.append(np.isin(left_out[-1], rows[test]))
            distinct = len(rows[train]) + len(left_out[-1]) == len(rows)
            if not (distinct and len(left_out[-1]) < len(rows) and 0 < scored[-1].sum() == len(rows[test])):
                raise InputError("each split of cv needs training rows and test rows, with no row twice")
        if not scored:
            raise InputError("cv gives no splits")
        return cls(left_out, np.flatnonzero(np.concatenate(scored)))

    @property
    def tested(self) -> Array:
        """The row of each score."""
        return np.concatenate(self.left_out)[self.scored]
