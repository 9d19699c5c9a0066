"""The exact solver: for each distinct penalty, the cheapest factor that its conditioning allows."""

import contextlib
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning, lstsq

from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.solvers.low_rank import solve_low_rank, worth_trying
from heliaster.kernel_ridge.solvers.memory import has_room
from heliaster.kernel_ridge.solvers.problem import LEAST_WEIGHT, Problem
from heliaster.kernel_ridge.solvers.refinement import MAX_ITER, Refinement, worth_refining
from heliaster.kernel_ridge.solvers.triangle import Symmetric

ROUNDING = 8 * float(np.finfo(float).eps)


def solve_exact(problem: Problem, alpha: ArrayLike, memory_limit: float = np.inf) -> Array:
    """Return the dual coefficients (n, targets).

    The kernel takes 4 n^2 bytes. Where `memory_limit` (bytes) has room for half as much again and the
    conditioning allows, a float32 copy is factored, in part or whole; otherwise the kernel itself is, in place.
    """
    room_for_copy = has_room(problem.size, 1.5, memory_limit)
    solution, gram = np.empty_like(problem.y), None
    for penalty, targets in problem.penalties(alpha):
        gram, rhs = gram or problem.gram(), problem.rhs[:, targets]
        if room_for_copy and worth_refining(gram, penalty):
            with contextlib.suppress(np.linalg.LinAlgError):
                solution[:, targets] = _refine(Refinement(problem, gram, penalty), rhs, targets)
                continue
        solution[:, targets] = solve_in_place(gram, penalty, rhs, rebuild=problem.gram)
        gram = None  # Its factor has overwritten it.
    return problem.root_weights * solution


def solve_with_intercept(problem: Problem, alpha: ArrayLike) -> tuple[Array, Array]:
    """Return the dual coefficients (n, targets), and the unpenalised constants that make them sum to zero."""
    alphas = np.broadcast_to(np.asarray(alpha), problem.y.shape[1])
    both = replace(problem, y=np.hstack([problem.y, np.ones_like(problem.y)]))
    of_targets, of_ones = np.hsplit(solve_exact(both, np.tile(alphas, 2), memory_limit=0), 2)
    intercepts = of_targets.sum(axis=0) / of_ones.sum(axis=0)
    return of_targets - intercepts * of_ones, intercepts


def _refine(refined: Refinement, rhs: Array, targets: Array) -> Array:
    tolerance = refined.tolerance[targets]
    if worth_trying(*rhs.shape):
        with contextlib.suppress(np.linalg.LinAlgError):
            return solve_low_rank(refined, rhs, tolerance)
    return refined.solve(refined.factor().solve, rhs, tolerance, MAX_ITER)


def solve_in_place(gram: Symmetric, alpha: float, rhs: Array, rebuild: Callable[[], Symmetric]) -> Array:
    """Solve in float64, overwriting `gram`. As in scikit-learn, least squares is the last resort."""
    diagonal = gram.diagonal()
    # Without any penalty, even the rows of least weight would be interpolated.
    shift = max(alpha, LEAST_WEIGHT**0.5 * diagonal.max())
    with contextlib.suppress(np.linalg.LinAlgError):
        factor = gram.factor(shift)
        # A repeated row leaves a pivot of mere rounding, which is positive half of the time.
        if (factor.diagonal() ** 2 > ROUNDING * diagonal).all():
            return factor.solve(rhs)
    message = "the kernel plus alpha is singular or indefinite: using the least-squares solution"
    warnings.warn(message, LinAlgWarning, stacklevel=4)
    matrix = rebuild().dense()
    matrix.flat[:: len(matrix) + 1] += alpha
    return lstsq(matrix.T, rhs, cond=ROUNDING, overwrite_a=True, lapack_driver="gelsy")[0]
