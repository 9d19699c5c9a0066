"""The Nystrom approximation, for more rows than an exact kernel matrix has room for.

The fit is a sum of kernel functions at m centres, which are drawn from the n rows. With Kmm = L L^T the kernel
matrix of the centres, a row x has the m Nystrom features inv(L) k(centres, x), and the fit is linear ridge
regression on those features. The features are computed block by block, so memory does not grow with n.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import dgemm, dsyrk, dtrmm
from scipy.linalg.lapack import dpstrf, dtrtri

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array, slices
from heliaster.kernel_ridge.kernels import AnyKernel, kernel_diagonal
from heliaster.kernel_ridge.solvers.problem import Problem, penalty_groups

DEFAULT_CENTRES = 4000
ROWS_AT_ONCE = 1024
# A centre is dropped if the other centres explain all but this share of the kernel's largest value.
REDUNDANT = 1e-10
# A smaller penalty, as a share of the trace of the features' scatter matrix, is lost in rounding.
LEAST_PENALTY = 1e-13


def centres_within(memory_limit: float) -> int:
    """Return the number of centres m for which six float64 matrices of m x m fit in `memory_limit` bytes."""
    return int(np.clip(np.sqrt(memory_limit / 48), 1, DEFAULT_CENTRES))


class Features:
    """The Nystrom features of some centres (m, features), whose kernel matrix has the Cholesky factor `lower`."""

    def __init__(self, kernel: AnyKernel, centres: Array, lower: Array) -> None:
        self.centres = centres
        self.basis = kernel.basis(centres)
        self._inverse_lower = dtrtri(np.tril(lower), lower=True)[0]

    @classmethod
    def select(cls, kernel: AnyKernel, candidates: Array) -> Self:
        """Choose centres among the candidate rows by a pivoted Cholesky factorisation of their kernel."""
        gram = kernel.basis(candidates)(candidates, 0).T
        least_pivot = REDUNDANT * gram.diagonal().max()
        factor, pivots, rank, _ = dpstrf(gram, least_pivot, lower=True, overwrite_a=True)
        if rank == 0:
            raise InputError("The Nystrom solver needs a positive definite kernel. Choose one such as 'rbf'.")
        kept = pivots[:rank] - 1  # LAPACK counts from 1.
        return cls(kernel, candidates[kept], factor[:rank, :rank])

    @classmethod
    def of_centres(cls, kernel: AnyKernel, centres: Array) -> Self:
        """Rebuild the features of the centres that `select` chose."""
        return cls(kernel, centres, cholesky(kernel.basis(centres)(centres, 0), lower=True))

    def __len__(self) -> int:
        return len(self._inverse_lower)

    def __call__(self, X: Array) -> Array:
        """Return the Nystrom features (n, m) of the rows X (n, features)."""
        kernel_values = self.basis(X, 0).T
        return dtrmm(
            1, self._inverse_lower, kernel_values, side=1, lower=True, trans_a=True, overwrite_b=True
        )

    def blocks(self, X: Array) -> Iterator[tuple[slice, Array]]:
        """Yield the place of each block of rows in X, and the block's Nystrom features."""
        for rows in slices(X.shape[0], ROWS_AT_ONCE):
            yield rows, self(X[rows])

    def from_kernel(self, kernel_values: Array) -> Array:
        """Turn columns (m, k) of kernel values with the centres, or sums of such columns, into features."""
        return dtrmm(1, self._inverse_lower, kernel_values, lower=True)

    def dual_coef(self, coefficients: Array) -> Array:
        """Turn coefficients of the features (m, k) into coefficients of the centres' kernel functions."""
        return dtrmm(1, self._inverse_lower, coefficients, lower=True, trans_a=True)


@dataclass(frozen=True)
class Moments:
    """The weighted sums over the training rows that a ridge regression on Nystrom features F needs.

    With an intercept, F is measured from its weighted mean. W is the diagonal matrix of the sample weights.

    Attributes
    ----------
    scatter
        F^T W F, of shape (m, m). Only the lower triangle is filled.
    cross
        F^T W y, of shape (m, targets).
    mean
        The weighted mean (m,) of the features, or zeros without an intercept.
    mean_variance
        1 / sum of the weights, which is the variance of a weighted mean per unit of noise variance. It is zero
        without an intercept.
    """

    scatter: Array
    cross: Array
    mean: Array
    mean_variance: float

    @classmethod
    def of(cls, problem: Problem, features: Features, *, intercept: bool = False) -> Self:
        """Add up the sums in one pass over the rows. With an intercept, y must have a weighted mean of zero."""
        size = len(features)
        right_sides = problem.rhs_and_ones
        scatter = np.zeros((size, size), order="F")
        products = np.zeros((size, right_sides.shape[1]))
        for rows, block in features.blocks(problem.X):
            block *= problem.root_weights[rows]
            scatter = dsyrk(1, block, 1, scatter, trans=True, lower=True, overwrite_c=True)
            products += dgemm(1, block, right_sides[rows], trans_a=True)
        cross, weighted_sum = products[:, :-1], products[:, -1]
        if not intercept:
            return cls(scatter, cross, np.zeros(size), 0.0)
        total_weight = problem.weights.sum()
        mean = weighted_sum / total_weight
        scatter = dsyrk(-total_weight, mean[:, None], 1, scatter, lower=True, overwrite_c=True)
        return cls(scatter, cross, mean, 1 / total_weight)

    @property
    def sum_of_squares(self) -> float:
        """The weighted sum of the squares of all features, measured from zero."""
        of_mean = self.mean @ self.mean / self.mean_variance if self.mean_variance else 0
        return float(self.scatter.trace() + of_mean)

    @property
    def least_penalty(self) -> float:
        """The smallest penalty that stands clear of the rounding errors in `scatter`."""
        return LEAST_PENALTY * self.sum_of_squares

    def factor(self, alpha: float) -> Array:
        """Return the lower Cholesky factor of scatter + alpha I."""
        shifted = self.scatter.copy(order="F")
        shifted[np.diag_indices_from(shifted)] += max(alpha, self.least_penalty)
        return cholesky(shifted, lower=True, overwrite_a=True)

    def coefficients(self, alpha: ArrayLike) -> Array:
        """Return the ridge coefficients (m, targets) of the features: inv(scatter + alpha I) cross."""
        coefficients = np.empty_like(self.cross)
        for penalty, targets in penalty_groups(alpha, self.cross.shape[1]):
            coefficients[:, targets] = cho_solve((self.factor(penalty), True), self.cross[:, targets])
        return coefficients


def likeliest_variance(problem: Problem, moments: Moments, coefficients: Array, alpha: ArrayLike) -> Array:
    """Return the prior variance (targets,) of the Gaussian process that best explains a Nystrom fit's residuals.

    The part of the kernel that the centres cannot represent adds to the residuals as noise would. So the
    penalised sum of squared residuals is divided by n alpha plus the trace of that part.
    """
    squared_error = np.square(problem.rhs).sum(axis=0) - (moments.cross * coefficients).sum(axis=0)
    kernel_trace = problem.weights @ kernel_diagonal(problem.kernel, problem.X)
    unrepresented = max(kernel_trace - moments.sum_of_squares, 0)
    return squared_error / (problem.n_weighted_rows * np.asarray(alpha) + unrepresented)


def nystrom_variance(
    kernel: AnyKernel, centres: Array, moments: Moments, alpha: ArrayLike, X: Array
) -> Array:
    """Return the posterior variance (n, targets) of a Nystrom fit at the rows X (n, features).

    With f the Nystrom features of a row x, the variance is that of the projected process approximation
    (Rasmussen and Williams 2006, section 8.3.4)::

        k(x, x) - f^T f + alpha f^T inv(F^T W F + alpha I) f

    The first two terms are the part of the prior that the centres cannot represent. They keep the variance
    large far from every centre.
    """
    features = Features.of_centres(kernel, centres)
    n_targets = moments.cross.shape[1]
    variance = np.empty((X.shape[0], n_targets))
    for penalty, targets in penalty_groups(alpha, n_targets):
        lower = moments.factor(penalty)
        for rows, block in features.blocks(X):
            unrepresented = kernel_diagonal(kernel, X[rows]) - np.square(block).sum(axis=1)
            whitened = solve_triangular(lower, (block - moments.mean).T, lower=True, check_finite=False)
            leverage = np.square(whitened).sum(axis=0) + moments.mean_variance
            variance[rows, targets] = (unrepresented.clip(min=0) + penalty * leverage)[:, None]
    return variance
