"""The variance of the Gaussian process whose mean is the kernel ridge fit."""

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array, slices
from heliaster.kernel_ridge.solvers.problem import Problem

ROWS_AT_ONCE = 512


def posterior_variance(problem: Problem, alpha: ArrayLike, X: Array, *, intercept: bool = False) -> Array:
    """Return k(x, x) - k^T inv(K + alpha / weights) k for each row of X and each target (n, targets).

    An `intercept` with no prior adds its own uncertainty (Rasmussen and Williams 2006, equation 2.42).
    """
    basis, ones = problem.kernel.basis(problem.X), problem.root_weights
    variance = np.empty((X.shape[0], problem.y.shape[1]))
    for penalty, targets in problem.penalties(alpha):
        try:
            factor = problem.gram().factor(penalty)
        except np.linalg.LinAlgError as error:
            raise InputError("return_std needs a positive definite kernel plus alpha: raise alpha") from error
        solved_ones = factor.solve(ones)[:, 0]
        for rows in slices(X.shape[0], ROWS_AT_ONCE):
            cross = problem.root_weights * basis(X[rows], 0)
            prior = problem.kernel.basis(X[rows])(X[rows], 0).diagonal()
            found = prior - np.einsum("ij,ij->j", cross, factor.solve(cross))
            if intercept:
                found += (1 - solved_ones @ cross) ** 2 / (solved_ones @ ones)
            variance[rows, targets] = found.clip(min=0)[:, None]
    return variance
