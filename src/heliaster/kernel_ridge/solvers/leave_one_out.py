"""Leave-one-out residuals, which need only the diagonal of the inverse kernel matrix.

With B = inv(K + alpha I) and a = B y, a fit without row i has the residual a[i] / B[i, i] on that row
(Rasmussen and Williams 2006, equation 5.12).
"""

import contextlib

import numpy as np

from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.solvers.hold_out import require_invertible
from heliaster.kernel_ridge.solvers.problem import Problem
from heliaster.kernel_ridge.solvers.refinement import rounding_noise
from heliaster.kernel_ridge.solvers.triangle import Cholesky, Symmetric

# Float32 is used once the penalty is this many times the rounding error that float32 would cause.
FLOAT32_MARGIN = 10
# Sample weights and penalties within this factor of 1 neither overflow nor underflow in float32.
FLOAT32_RANGE = 1e12


def leave_one_out_residuals(
    problem: Problem, gram: Symmetric, alpha: float, *, intercept: bool, allow_float32: bool = False
) -> Array:
    """Return the residual (n, targets) of each row under a fit to all other rows.

    `allow_float32` nearly halves the time, and leaves about four correct digits in the residuals.
    Raises `LinAlgError` if the penalty is too small for the inverse to be trusted.
    """
    require_invertible(gram, alpha)
    factor = None
    if allow_float32 and _within_float32_range(np.append(problem.weights, alpha)):
        with contextlib.suppress(np.linalg.LinAlgError):
            factor = _mixed_precision_factor(gram, alpha)
    if factor is None:
        factor = gram.scaled_copy(1, np.float64).factor(alpha)

    right_sides = problem.rhs_and_ones
    sizes = np.abs(right_sides).max(axis=0) + np.finfo(float).tiny  # Targets may be out of float32's range.
    solved = sizes * factor.solve(right_sides / sizes)
    diagonal = factor.inverse_diagonal()[:, None]
    return residuals_from_inverse(problem, solved, diagonal, intercept=intercept)


def residuals_from_inverse(problem: Problem, solved: Array, diagonal: Array, *, intercept: bool) -> Array:
    """Return the leave-one-out residuals (..., n, targets), from products with B = inv(K + alpha I).

    `solved` (..., n, targets + 1) is B times `problem.rhs_and_ones`, and `diagonal` (..., n, 1) is B's diagonal.
    With `intercept`, each fit has an unpenalised constant, and B becomes B - B 1 1^T B / (1^T B 1).
    """
    solution, solved_ones = solved[..., :-1], solved[..., -1:]
    if intercept:
        total = problem.root_weights.T @ solved_ones
        solution = solution - solved_ones * (problem.root_weights.T @ solution) / total
        diagonal = diagonal - solved_ones**2 / total
    return solution / diagonal / problem.root_weights


def _within_float32_range(values: Array) -> bool:
    return bool(values.min() > 1 / FLOAT32_RANGE and values.max() < FLOAT32_RANGE)


def _mixed_precision_factor(gram: Symmetric, alpha: float) -> Cholesky:
    """Factor a copy of gram + alpha I, in float64 for as long as float32's rounding would hide the penalty.

    Rounding errors scale with the part of the matrix that is still to be factored. For a wide kernel, that
    part is small after the first panel.
    """
    matrix = gram.scaled_copy(1, np.float64)
    panels = matrix.panels
    for place in range(len(panels)):
        # The first panel has the largest numbers, so float64 gains the most digits there.
        if place > 0 and alpha > FLOAT32_MARGIN * rounding_noise(np.float32, Symmetric(panels[place:])):
            for index, panel in enumerate(panels):
                panels[index] = panel.astype(np.float32)
            Symmetric(panels[place:]).factor(alpha)
            break
        matrix.eliminate(place, alpha)
    return Cholesky(panels)
