"""The exact solver. For each distinct penalty, it uses the fastest factorisation that is accurate enough."""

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

# A pivot or singular value below this share of the diagonal counts as zero.
ROUNDING = 8 * float(np.finfo(float).eps)


def solve_exact(problem: Problem, alpha: ArrayLike, memory_limit: float = np.inf) -> Array:
    """Return the dual coefficients (n, targets) of an exact kernel ridge fit with the penalty `alpha`.

    The kernel matrix takes 4 n^2 bytes. If `memory_limit` (bytes) has room for half as much again and the
    penalty is large enough, a float32 copy is factored and the solution is refined in float64. Otherwise the
    kernel matrix itself is factored in place.
    """
    room_for_copy = has_room(problem.size, 1.5, memory_limit)
    solution = np.empty_like(problem.y)
    gram = None
    for penalty, targets in problem.penalties(alpha):
        gram = gram or problem.gram()
        rhs = problem.rhs[:, targets]
        if room_for_copy and worth_refining(gram, penalty):
            with contextlib.suppress(np.linalg.LinAlgError):
                solution[:, targets] = _refine(Refinement(problem, gram, penalty), rhs, targets)
                continue
        solution[:, targets] = solve_in_place(gram, penalty, rhs, rebuild=problem.gram)
        gram = None  # The Cholesky factor has overwritten the matrix.
    return problem.root_weights * solution


def solve_with_intercept(problem: Problem, alpha: ArrayLike) -> tuple[Array, Array]:
    """Return the dual coefficients (n, targets) and the unpenalised intercepts (targets,).

    The fit is linear in y. So it is the fit to y, minus the intercept times the fit to a column of ones. The
    best intercept is the one for which the dual coefficients sum to zero.
    """
    alphas = np.broadcast_to(np.asarray(alpha), problem.y.shape[1])
    both = replace(problem, y=np.hstack([problem.y, np.ones_like(problem.y)]))
    solutions = solve_exact(both, np.tile(alphas, 2), memory_limit=0)  # A limit of zero forces float64.
    of_targets, of_ones = np.hsplit(solutions, 2)
    intercepts = of_targets.sum(axis=0) / of_ones.sum(axis=0)
    return of_targets - intercepts * of_ones, intercepts


def _refine(refined: Refinement, rhs: Array, targets: Array) -> Array:
    """Solve by refinement, with a partial factor as the preconditioner if that converges, or else a full factor."""
    tolerance = refined.tolerance[targets]
    if worth_trying(*rhs.shape):
        with contextlib.suppress(np.linalg.LinAlgError):
            return solve_low_rank(refined, rhs, tolerance)
    return refined.solve(refined.factor().solve, rhs, tolerance, MAX_ITER)


def solve_in_place(gram: Symmetric, alpha: float, rhs: Array, rebuild: Callable[[], Symmetric]) -> Array:
    """Solve (gram + alpha I) x = rhs in float64, overwriting `gram`.

    If the matrix is singular, `rebuild` makes `gram` again for a least-squares solution, as in scikit-learn.
    """
    diagonal = gram.diagonal()
    # Without any penalty, even the rows of least weight would be interpolated.
    shift = max(alpha, LEAST_WEIGHT**0.5 * diagonal.max())
    with contextlib.suppress(np.linalg.LinAlgError):
        factor = gram.factor(shift)
        # A repeated row leaves a pivot that is only rounding error, which is positive half of the time.
        if (factor.diagonal() ** 2 > ROUNDING * diagonal).all():
            return factor.solve(rhs)
    message = (
        "The kernel matrix plus the penalty is singular or indefinite, so the least-squares solution is used. "
        "A larger `alpha=` avoids this."
    )
    warnings.warn(message, LinAlgWarning, stacklevel=4)
    matrix = rebuild().dense()
    matrix.flat[:: len(matrix) + 1] += alpha
    return lstsq(matrix.T, rhs, cond=ROUNDING, overwrite_a=True, lapack_driver="gelsy")[0]
