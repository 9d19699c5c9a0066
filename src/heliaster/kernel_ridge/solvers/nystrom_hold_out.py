"""Held-out residuals of a Nystrom fit, for all penalties from one eigendecomposition.

The weighted features are rotated onto the eigenvectors of their scatter matrix, and the intercept is added as
a last column. The columns of that design matrix G are orthogonal. So for each penalty, G^T G + alpha I is a
diagonal matrix D, and the hat matrix is H = G inv(D) G^T. If e holds the residuals of the fit to all rows, a
fit without the rows I has the residuals solve(1 - H[I, I], e[I]) on those rows.
"""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from heliaster.kernel_ridge.blocks import Array, slices
from heliaster.kernel_ridge.solvers.nystrom import ROWS_AT_ONCE, Features, Moments
from heliaster.kernel_ridge.solvers.problem import Problem

# For a held-out set of more rows than this, solving the normal equations again is cheaper than the hat matrix.
SMALL_SET = 512


def nystrom_residuals(
    problem: Problem, candidates: Array, alphas: Array, sets: Sequence[Array], *, intercept: bool
) -> Array:
    """Return the residuals (alphas, held-out rows, targets) of all the held-out sets, laid end to end.

    The centres are chosen among the `candidates` (m, features), and stay the same for every set. The
    residuals are infinite for a penalty that is lost in rounding.
    """
    features = Features.select(problem.kernel, candidates)
    moments = Moments.of(problem, features, intercept=intercept)
    usable = alphas > moments.least_penalty
    rows = np.concatenate(sets)
    residuals = np.full((len(alphas), len(rows), problem.y.shape[1]), np.inf)
    if usable.any():
        fits = _RidgeFits(problem, features, moments, alphas[usable])
        weighted = np.concatenate([fits.held_out(batch) for batch in _batches(sets)], axis=1)
        residuals[usable] = weighted / problem.root_weights[rows]
    return np.where(np.isnan(residuals), np.inf, residuals)


def _batches(sets: Sequence[Array]) -> Iterator[list[Array]]:
    """Gather consecutive small sets, so that their features are computed together. A large set stays alone."""
    batch: list[Array] = []
    n_rows = 0
    for rows in sets:
        if batch and n_rows + len(rows) > SMALL_SET:
            yield batch
            batch, n_rows = [], 0
        batch.append(rows)
        n_rows += len(rows)
    yield batch


class _RidgeFits:
    """Ridge regressions of all rows on their Nystrom features, one for each penalty.

    Every residual in this class is multiplied by the square root of its row's sample weight.
    """

    def __init__(self, problem: Problem, features: Features, moments: Moments, alphas: Array) -> None:
        self.problem = problem
        self.features = features
        self.moments = moments
        self.rhs = problem.rhs
        eigenvalues, eigenvectors = eigh(moments.scatter, lower=True, driver="evd", check_finite=False)
        # This matrix turns kernel values straight into rotated features.
        self.rotation = features.dual_coef(eigenvectors)
        self.rotated_mean = moments.mean @ eigenvectors
        # The intercept's column has length 1 and no penalty. Its product with the centred targets is zero.
        self.diagonals = np.column_stack([eigenvalues + alphas[:, None], np.ones(len(alphas))])
        self.cross = np.vstack([eigenvectors.T @ moments.cross, np.zeros(problem.y.shape[1])])
        self.coefficients = self.cross / self.diagonals[:, :, None]

    def design(self, rows: Array) -> Array:
        """Return these rows of the design matrix G, with m + 1 columns."""
        kernel_values = self.features.basis(self.problem.X[rows], 0).T
        rotated = kernel_values @ self.rotation - self.rotated_mean
        constant = np.full(len(rows), np.sqrt(self.moments.mean_variance))
        return self.problem.root_weights[rows] * np.column_stack([rotated, constant])

    def held_out(self, batch: list[Array]) -> Array:
        """Return the held-out residuals (alphas, rows, targets) of a batch of sets."""
        rows = np.concatenate(batch)
        if len(rows) > SMALL_SET:
            return self._refitted(rows)
        design = self.design(rows)
        residuals = self.rhs[rows] - design @ self.coefficients
        if len(rows) == len(batch):  # Every set is a single row.
            leverage = np.square(design) @ (1 / self.diagonals.T)
            return residuals / (1 - leverage.T[:, :, None])
        start = 0
        for size in map(len, batch):
            part = slice(start, start + size)
            hat = (design[part] / self.diagonals[:, None, :]) @ design[part].T
            residuals[:, part] = np.linalg.solve(np.eye(size) - hat, residuals[:, part])
            start += size
        return residuals

    def _refitted(self, rows: Array) -> Array:
        """Take one large set out of the normal equations, solve them again, and return the set's residuals."""
        blocks = [rows[part] for part in slices(len(rows), ROWS_AT_ONCE)]
        removed = np.zeros((len(self.cross), len(self.cross)))
        cross = self.cross.copy()
        for block in blocks:
            design = self.design(block)
            removed += design.T @ design
            cross -= design.T @ self.rhs[block]
        coefficients = np.full_like(self.coefficients, np.nan)
        for place, diagonal in enumerate(self.diagonals):
            # Scaling the diagonal to 1 spares the solver a range of many powers of ten.
            scale = 1 / np.sqrt(diagonal)[:, None]
            normal_matrix = -scale * removed
            normal_matrix *= scale.T
            normal_matrix[np.diag_indices_from(normal_matrix)] += 1
            with contextlib.suppress(np.linalg.LinAlgError):
                factor = cho_factor(normal_matrix.T, overwrite_a=True)
                coefficients[place] = scale * cho_solve(factor, scale * cross)
        return np.concatenate(
            [self.rhs[block] - self.design(block) @ coefficients for block in blocks], axis=1
        )
