"""A cheap estimate of the leave-one-out residuals, from fits to small cells of neighbouring rows.

A random sample of the rows would be as cheap. But a sample is sparser than the data, so fine structure would
look like noise. A cell has the density of the data.
"""

import numpy as np
from scipy.linalg import eigh

from heliaster.kernel_ridge.blocks import Array, as_dense
from heliaster.kernel_ridge.solvers.leave_one_out import residuals_from_inverse
from heliaster.kernel_ridge.solvers.problem import Problem

ROWS_PER_CELL = 128
# Every second cell is used, or about this many cells if the rows fill more than twice as many.
CELLS_WANTED = 32


def cells_of(X: Array) -> list[Array]:
    """Return the row numbers of some cells of about `ROWS_PER_CELL` rows, which are spread over X (n, features).

    Each cell is halved along the line between two of its distant rows, until the cells are small enough.
    """
    cells = [np.arange(X.shape[0])]
    while len(cells[0]) > 1.5 * ROWS_PER_CELL:
        cells = [half for rows in cells for half in _halves(X, rows)]
    return cells[:: max(2, len(cells) // CELLS_WANTED)]


def _halves(X: Array, rows: Array) -> list[Array]:
    sample = X[rows[:: 1 + len(rows) // ROWS_PER_CELL]]
    points = as_dense(sample).astype(np.float64)
    one_end = _farthest(points, points[0])
    other_end = _farthest(points, one_end)
    positions = X[rows] @ (other_end - one_end)
    return np.array_split(rows[np.argsort(positions, kind="stable")], 2)


def _farthest(points: Array, origin: Array) -> Array:
    return points[np.square(points - origin).sum(axis=1).argmax()]


def cell_residuals(cell: Problem, alphas: Array, *, intercept: bool) -> Array:
    """Return the leave-one-out residuals (alphas, rows, targets) within one cell, from one eigendecomposition.

    With the eigenvectors V of the kernel matrix, its inverse is V diag(1 / (eigenvalues + alpha)) V^T.
    """
    eigenvalues, vectors = eigh(cell.gram().dense(), driver="evd", check_finite=False)
    least_penalty = 1e-12 * eigenvalues[-1]
    reciprocals = 1 / (eigenvalues + alphas.clip(min=least_penalty)[:, None])[:, :, None]
    solved = vectors @ (reciprocals * (vectors.T @ cell.rhs_and_ones))
    diagonal = np.square(vectors) @ reciprocals
    return residuals_from_inverse(cell, solved, diagonal, intercept=intercept)
