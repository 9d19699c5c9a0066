"""Score one estimator on many train and test splits for little more than the price of one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_X_y

from heliaster.errors import InputError
from heliaster.kernel_ridge.base import ACCEPTED
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.estimator import KernelRidge
from heliaster.kernel_ridge.pairwise import choose_kernel
from heliaster.kernel_ridge.solvers.hold_out import split_residuals
from heliaster.kernel_ridge.solvers.memory import bytes_allowed, require_room
from heliaster.kernel_ridge.solvers.problem import Problem


def hold_out_residuals(
    model: KernelRidge,
    X: ArrayLike,
    y: ArrayLike,
    test_sets: Iterable[ArrayLike],
    sample_weight: ArrayLike | None = None,
) -> list[Array]:
    """For each test set, return y[test] less its prediction by an exact fit of `model` to all other rows.

    The features are the same in every split: a step that made them, such as PCA, is not fitted again.

    Parameters
    ----------
    model : gives the kernel, penalties and memory limit. It need not be fitted, and is left as it is.
    X, y, sample_weight : as for `KernelRidge.fit`.
    test_sets : row numbers or boolean masks. Sets may overlap.

    Examples
    --------
    >>> X, y = [[1.0], [2.0], [3.0]], [2.0, 4.0, 7.0]
    >>> hold_out_residuals(KernelRidge(alpha=1e-6), X, y, [[2]])[0].round(3)
    array([1.])
    """
    model._check_settings()
    rows, targets = check_X_y(X, y, multi_output=True, y_numeric=True, **ACCEPTED)
    problem = Problem.of(choose_kernel(model, model.gamma, rows), rows, targets, sample_weight)
    checked = [_distinct_rows(test, problem.size) for test in test_sets]
    if not checked:
        return []
    require_room(problem.size, 2.5, bytes_allowed(model.memory_limit), "Raise the model's `memory_limit=`.")
    sets, gram = [distinct for distinct, _ in checked], problem.gram()
    residuals = [np.empty((len(test), problem.y.shape[1])) for test in sets]
    for alpha, columns in problem.penalties(model.alpha):
        found = split_residuals(replace(problem, y=problem.y[:, columns]), gram, alpha, sets)
        for whole, part in zip(residuals, found, strict=True):
            whole[:, columns] = part
    return [
        whole[order].reshape(-1, *targets.shape[1:])
        for whole, (_, order) in zip(residuals, checked, strict=True)
    ]


def _distinct_rows(test: ArrayLike, n_rows: int) -> tuple[Array, Array]:
    """Return a set's rows in increasing order, and the indices that put them back as they were given."""
    try:
        rows = np.arange(n_rows)[np.asarray(test)]
    except (IndexError, ValueError) as error:
        raise InputError(f"a test set must be row numbers below {n_rows}, or a mask: {error}") from error
    distinct, order = np.unique(rows, return_inverse=True)
    if rows.ndim != 1 or not 0 < len(distinct) < n_rows:
        raise InputError("each test set must be a list of rows: at least one, and not all")
    return distinct, order
