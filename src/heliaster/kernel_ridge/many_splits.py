"""The residuals of one kernel ridge model on many splits into training and test rows."""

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
    """Return the residuals of each test set, under an exact fit of `model` to all the other rows.

    All the splits share one factorisation of the kernel matrix, so many splits cost little more than one.
    The features are the same in every split. A step that made the features, such as PCA, is not fitted again.

    Parameters
    ----------
    model
        Gives the kernel, the penalties and the memory limit. The model need not be fitted, and is not changed.
    X, y, sample_weight
        As for `KernelRidge.fit`.
    test_sets
        The test rows of each split, as row numbers or as a boolean mask. Sets may overlap.

    Returns
    -------
    list of numpy.ndarray
        For each test set, ``y[test]`` minus the predictions.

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
    limit = bytes_allowed(model.memory_limit)
    require_room(problem.size, triangles=2.5, limit=limit, remedy="Raise the model's `memory_limit=`.")
    sets = [distinct for distinct, _ in checked]
    gram = problem.gram()
    residuals = [np.empty((len(test), problem.y.shape[1])) for test in sets]
    for alpha, columns in problem.penalties(model.alpha):
        of_columns = split_residuals(replace(problem, y=problem.y[:, columns]), gram, alpha, sets)
        for of_set, values in zip(residuals, of_columns, strict=True):
            of_set[:, columns] = values
    return [
        of_set[given_order].reshape(-1, *targets.shape[1:])
        for of_set, (_, given_order) in zip(residuals, checked, strict=True)
    ]


def _distinct_rows(test: ArrayLike, n_rows: int) -> tuple[Array, Array]:
    """Return a test set's distinct row numbers in increasing order, and the indices that restore the given order."""
    try:
        rows = np.arange(n_rows)[np.asarray(test)]
    except (IndexError, ValueError) as error:
        raise InputError(
            f"A test set must be a list of row numbers below {n_rows}, or a mask of {n_rows} booleans ({error})."
        ) from error
    distinct, given_order = np.unique(rows, return_inverse=True)
    if rows.ndim != 1 or not 0 < len(distinct) < n_rows:
        raise InputError("Each test set must list at least one row, and leave at least one row for training.")
    return distinct, given_order
