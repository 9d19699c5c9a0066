"""Held-out residuals from one inverse.

With B = inv(K + alpha I) over all rows and a = B y, a fit without the rows I misses them by
solve(B[I, I], a[I]).
"""

import contextlib
from collections.abc import Sequence
from functools import partial

import numpy as np

from heliaster.kernel_ridge.blocks import Array, slices
from heliaster.kernel_ridge.exact import solve_in_place
from heliaster.kernel_ridge.problem import Problem
from heliaster.kernel_ridge.refinement import Refinement, resolves, worth_refining
from heliaster.kernel_ridge.triangle import Symmetric

# Unlike a refined solution, the formula passes rounding straight on, so alpha must stand further clear of it.
INVERSE_MARGIN = 1e4


def inverse_residuals(problem: Problem, gram: Symmetric, alpha: float, sets: Sequence[Array]) -> list[Array]:
    """Return the residuals (rows, targets) of each set of increasing row numbers, computed in float64.

    Raises `LinAlgError` if the penalty is too small for the inverse to be trusted.
    """
    if not resolves(np.float64, gram, alpha / INVERSE_MARGIN):
        raise np.linalg.LinAlgError("the penalty is lost in rounding")
    factor = gram.scaled_copy(1, np.float64).factor(alpha)
    solution = factor.solve(problem.rhs)
    inverse = factor.invert()
    alone = solution / inverse.diagonal()[:, None] / problem.root_weights
    return [
        alone[rows]
        if len(rows) == 1
        else inverse.take(rows).factor().solve(solution[rows]) / problem.root_weights[rows]
        for rows in sets
    ]


def split_residuals(problem: Problem, gram: Symmetric, alpha: float, sets: Sequence[Array]) -> list[Array]:
    """Return the same for a few large sets, by the fastest way that the conditioning allows."""
    # Each target of each set is one more system to refine, and too many cost more than float32 saves.
    if worth_refining(gram, alpha) and len(sets) * problem.y.shape[1] < problem.size / 20:
        with contextlib.suppress(np.linalg.LinAlgError):
            return _refined_residuals(problem, Refinement(problem, gram, alpha), sets)
    with contextlib.suppress(np.linalg.LinAlgError):
        return inverse_residuals(problem, gram, alpha, sets)
    return [_refitted_residuals(problem, gram, alpha, rows) for rows in sets]


def _refined_residuals(problem: Problem, refined: Refinement, sets: Sequence[Array]) -> list[Array]:
    inverse = refined.factor().invert()
    # Sets are refined together, as many as keep their factors within the size of the float64 kernel.
    together = int(2 * (problem.size / max(map(len, sets))) ** 2)
    batches = slices(len(sets), together)
    return [found for batch in batches for found in _refine_batch(problem, refined, inverse, sets[batch])]


def _refine_batch(
    problem: Problem, refined: Refinement, inverse: Symmetric, sets: Sequence[Array]
) -> list[Array]:
    """Solve each set's training system, side by side in the columns of one array."""
    n_targets = problem.y.shape[1]
    places = list(zip(sets, slices(len(sets) * n_targets, n_targets), strict=True))
    factors = [inverse.take(rows).factor() for rows in sets]
    rhs = np.tile(problem.rhs, len(sets))
    kept = np.ones(rhs.shape, dtype=bool)
    for place in places:
        kept[place] = False

    def rough_solve(vectors: Array) -> Array:
        # On the kept rows T, inv(A[T, T]) = B[T, T] - B[T, I] inv(B[I, I]) B[I, T].
        whole = inverse @ vectors
        held = np.zeros_like(whole)
        for place, factor in zip(places, factors, strict=True):
            held[place] = factor.solve(whole[place])
        return kept * (whole - inverse @ held)

    solution = refined.solve(rough_solve, rhs, np.tile(refined.tolerance, len(sets)), kept)
    residuals = (rhs - refined.multiply(solution)) / problem.root_weights
    return [residuals[place] for place in places]


def _refitted_residuals(problem: Problem, gram: Symmetric, alpha: float, rows: Array) -> Array:
    others, solution = np.delete(np.arange(problem.size), rows), np.zeros_like(problem.y)
    rebuild = partial(gram.take, others)
    solution[others] = solve_in_place(rebuild(), alpha, problem.rhs[others], rebuild)
    return problem.y[rows] - (gram @ solution / problem.root_weights)[rows]
