"""The variance of the Gaussian process whose mean is the kernel ridge fit."""

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array, slices
from heliaster.kernel_ridge.kernels import kernel_diagonal
from heliaster.kernel_ridge.solvers.problem import Problem

ROWS_AT_ONCE = 512


def posterior_variance(problem: Problem, alpha: ArrayLike, X: Array, *, intercept: bool = False) -> Array:
    """Return the posterior variance (n, targets) of an exact fit at the rows X (n, features).

    With k the kernel values of a row x and the training rows, the variance is
    k(x, x) - k^T inv(K + alpha / weights) k. An unpenalised `intercept` adds its own uncertainty
    (Rasmussen and Williams 2006, equation 2.42).
    """
    basis = problem.kernel.basis(problem.X)
    ones = problem.root_weights  # A column of ones, weighted like the targets.
    prior = kernel_diagonal(problem.kernel, X)
    variance = np.empty((X.shape[0], problem.y.shape[1]))
    for penalty, targets in problem.penalties(alpha):
        try:
            factor = problem.gram().factor(penalty)
        except np.linalg.LinAlgError as error:
            raise InputError(
                "`return_std=True` needs the kernel matrix plus the penalty to be positive definite. "
                "Fit again with a larger `alpha=`."
            ) from error
        solved_ones = factor.solve(ones)[:, 0]
        for rows in slices(X.shape[0], ROWS_AT_ONCE):
            cross = problem.root_weights * basis(X[rows], 0)
            posterior = prior[rows] - np.einsum("ij,ij->j", cross, factor.solve(cross))
            if intercept:
                posterior += (1 - solved_ones @ cross) ** 2 / (solved_ones @ ones)
            variance[rows, targets] = posterior.clip(min=0)[:, None]
    return variance
