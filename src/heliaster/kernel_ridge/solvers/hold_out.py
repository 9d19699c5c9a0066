"""The residuals of held-out sets of rows, without refitting.

Let B = inv(K + alpha I) over all rows, and a = B y. A fit without the rows I has the residuals
solve(B[I, I], a[I]) on those rows.
"""

import contextlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from heliaster.kernel_ridge.blocks import Array, slices
from heliaster.kernel_ridge.solvers.conjugate_gradients import conjugate_gradients
from heliaster.kernel_ridge.solvers.exact import solve_in_place
from heliaster.kernel_ridge.solvers.problem import Problem
from heliaster.kernel_ridge.solvers.refinement import MAX_ITER, Refinement, rounding_noise, worth_refining
from heliaster.kernel_ridge.solvers.triangle import Cholesky, Symmetric, add_product

# The formula does not correct rounding errors, so alpha must be this many times as large as those errors.
INVERSE_MARGIN = 1e4
# The relative tolerance and the most steps of the float32 solver that serves as a preconditioner.
ROUGH_TOLERANCE = 1e-5
ROUGH_STEPS = 100


def require_invertible(gram: Symmetric, alpha: float) -> None:
    """Raise `LinAlgError` if the penalty is too small for inv(gram + alpha I) to be trusted in float64."""
    if alpha <= INVERSE_MARGIN * rounding_noise(np.float64, gram):
        raise np.linalg.LinAlgError(
            "The penalty alpha is too small to invert the kernel matrix accurately, so tuning skips this penalty "
            "and `hold_out_residuals` refits each split instead."
        )


def inverse_residuals(
    problem: Problem, gram: Symmetric, alpha: float, sets: Sequence[Array], *, intercept: bool = False
) -> list[Array]:
    """Return the residuals (rows, targets) of each set of increasing row numbers, computed in float64.

    With `intercept`, each fit has an unpenalised constant of its own, and B becomes B - B 1 1^T B / (1^T B 1).
    Raises `LinAlgError` if the penalty is too small for the inverse to be trusted.
    """
    require_invertible(gram, alpha)
    factor = gram.scaled_copy(1, np.float64).factor(alpha)
    solution = factor.solve(problem.rhs)
    solved_ones = factor.solve(problem.root_weights)
    inverse = factor.invert()
    if intercept:
        direction = solved_ones / np.sqrt(problem.root_weights.T @ solved_ones)
        solution -= direction @ (direction.T @ problem.rhs)
        for (columns, _, _), panel in zip(inverse.blocks(), inverse.panels, strict=True):
            add_product(panel, direction[columns.start :], direction[columns].T, -1)
    of_single_rows = solution / inverse.diagonal()[:, None] / problem.root_weights
    residuals = []
    for rows in sets:
        if len(rows) == 1:
            residuals.append(of_single_rows[rows])
        else:
            weighted = inverse.take(rows).factor().solve(solution[rows])
            residuals.append(weighted / problem.root_weights[rows])
    return residuals


def split_residuals(problem: Problem, gram: Symmetric, alpha: float, sets: Sequence[Array]) -> list[Array]:
    """Return the residuals (rows, targets) of each of a few large sets, by the fastest method that is accurate."""
    # Each target of each set is one more system to refine, and too many cost more than float32 saves.
    if worth_refining(gram, alpha) and len(sets) * problem.y.shape[1] < problem.size / 20:
        with contextlib.suppress(np.linalg.LinAlgError):
            return _refined_residuals(problem, Refinement(problem, gram, alpha), sets)
    with contextlib.suppress(np.linalg.LinAlgError):
        return inverse_residuals(problem, gram, alpha, sets)
    return [_refitted_residuals(problem, gram, alpha, rows) for rows in sets]


def _refined_residuals(problem: Problem, refined: Refinement, sets: Sequence[Array]) -> list[Array]:
    """Return each set's residuals by solving all the training systems together, as columns of one array."""
    n_targets = problem.y.shape[1]
    places = list(zip(sets, slices(len(sets) * n_targets, n_targets), strict=True))
    rhs = np.tile(problem.rhs, len(sets))
    held = np.zeros(rhs.shape, dtype=bool)
    for place in places:
        held[place] = True
    rough_solve = partial(_solve_without, refined.factor(), held)
    tolerance = np.tile(refined.tolerance, len(sets))
    solution = refined.solve(rough_solve, rhs, tolerance, MAX_ITER, kept=~held)
    residuals = (rhs - refined.multiply(solution)) / problem.root_weights
    return [residuals[place] for place in places]


def _solve_without(factor: Cholesky, held: Array, vectors: Array) -> Array:
    """Multiply each column of `vectors` by the inverse of its own training matrix A[T, T].

    `held` marks each column's held-out rows I, and T is the other rows. With B = inv(A), that inverse is
    B[T, T] - B[T, I] inv(B[I, I]) B[I, T].

    B is applied through the Cholesky factor. B[I, I] is well conditioned when the kept rows surround the held ones, so
    a few steps for all sets at once cost less than a factor for each.
    """
    whole = factor.solve(vectors)
    tolerance = ROUGH_TOLERANCE * np.linalg.norm(whole, axis=0)
    missed, converged = conjugate_gradients(
        lambda x: held * factor.solve(x), np.copy, held * whole, tolerance, ROUGH_STEPS, stop_if_slow=True
    )
    if not converged:
        raise np.linalg.LinAlgError(
            "The fast float32 solver did not converge on the held-out rows, so a float64 solver takes over."
        )
    return ~held * (whole - factor.solve(missed))


def _refitted_residuals(problem: Problem, gram: Symmetric, alpha: float, rows: Array) -> Array:
    """Return the residuals of these rows by really fitting all the other rows."""
    others = np.delete(np.arange(problem.size), rows)
    solution = np.zeros_like(problem.y)
    rebuild = partial(gram.take, others)
    solution[others] = solve_in_place(rebuild(), alpha, problem.rhs[others], rebuild)
    return problem.y[rows] - (gram @ solution / problem.root_weights)[rows]
