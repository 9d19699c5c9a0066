"""The Nystrom fit for one setting, by conjugate gradients.

The coefficients u of the Nystrom features F solve (F^T W F + alpha I) u = F^T W y, where W holds the sample
weights. Forming F^T W F takes n m^2 operations, and one product with that matrix takes only n m kernel values.
So the matrix is formed from a sample of the rows, and preconditions conjugate gradients on all rows.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning, cho_solve

from heliaster.kernel_ridge.blocks import Array, map_blocks, row_blocks
from heliaster.kernel_ridge.solvers.conjugate_gradients import conjugate_gradients
from heliaster.kernel_ridge.solvers.nystrom import Features, Moments
from heliaster.kernel_ridge.solvers.problem import Problem

# The sample has at least this many rows in all, and for each centre. A larger sample saves passes over the rows.
LEAST_SAMPLE_ROWS = 20_000
SAMPLE_ROWS_PER_CENTRE = 13
# The root mean square error allowed in the fitted values, as a share of the target's standard deviation.
TOLERANCE = 1e-3
MAX_PASSES = 100


@dataclass(frozen=True)
class NystromFit:
    """The result of a Nystrom fit.

    It holds the centres (m, features), their dual coefficients (m, targets), and the moments of the sample of
    rows, from which `return_std` is computed.
    """

    centres: Array
    dual_coef: Array
    moments: Moments


def solve_nystrom(problem: Problem, alpha: ArrayLike, shuffled_rows: Array, n_centres: int) -> NystromFit:
    """Fit all rows, with centres chosen among the first `n_centres` of the shuffled row numbers."""
    penalties = list(problem.penalties(alpha))
    features = Features.select(problem.kernel, problem.X[shuffled_rows[:n_centres]])
    moments = Moments.of(_sample(problem, shuffled_rows, n_centres), features)
    rhs = _project(problem, features, lambda _, rows: problem.y[rows])
    tolerance = TOLERANCE * problem.spread() * np.linalg.norm(problem.root_weights)
    coefficients = np.empty_like(rhs)
    for penalty, targets in penalties:
        multiply = partial(_multiply, problem, features, penalty)
        precondition = partial(cho_solve, (moments.factor(penalty), True), check_finite=False)
        coefficients[:, targets], converged = conjugate_gradients(
            multiply, precondition, rhs[:, targets], tolerance[targets], MAX_PASSES
        )
        if not converged:
            message = (
                f"The Nystrom solver has not converged after {MAX_PASSES} passes over the rows, so the fit may "
                "be inaccurate. Try a larger `alpha=`."
            )
            warnings.warn(message, LinAlgWarning, stacklevel=3)
    return NystromFit(features.centres, features.dual_coef(coefficients), moments)


def _sample(problem: Problem, shuffled_rows: Array, n_centres: int) -> Problem:
    """Return the centres' own rows, and a sample of the other rows that is weighted to stand for all of them."""
    size = max(LEAST_SAMPLE_ROWS, SAMPLE_ROWS_PER_CENTRE * n_centres)
    if size >= problem.size:
        return problem
    sample = problem.take(shuffled_rows[:size])
    stands_for = np.ones((size, 1))
    stands_for[n_centres:] = (problem.size - n_centres) / (size - n_centres)
    return replace(sample, root_weights=sample.root_weights * np.sqrt(stands_for))


def _multiply(problem: Problem, features: Features, alpha: float, vectors: Array) -> Array:
    """Return (F^T W F + alpha I) @ vectors, for vectors of shape (m, k)."""
    dual_coef = features.dual_coef(vectors)
    return _project(problem, features, lambda block, _: block.T @ dual_coef) + alpha * vectors


def _project(problem: Problem, features: Features, values: Callable[[Array, slice], Array]) -> Array:
    """Return F^T W v from one pass over the rows.

    `values` returns v (rows, k) for one block of rows, given the block's kernel (m, rows) and its place in X.
    """

    def block_sum(rows: slice) -> Array:
        block = features.basis(problem.X[rows], 0)
        return block @ (problem.root_weights[rows] ** 2 * values(block, rows))

    blocks = row_blocks(problem.size, len(features))
    total = reduce(np.add, map_blocks(block_sum, blocks, problem.kernel.thread_safe))
    return features.from_kernel(total)
