"""The exact solver: one Cholesky factor for each distinct penalty."""

import contextlib
import warnings

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning, lstsq

from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.problem import Problem
from heliaster.kernel_ridge.refinement import Refinement, worth_refining
from heliaster.kernel_ridge.triangle import triangle_bytes


def solve_exact(problem: Problem, alpha: ArrayLike, memory_limit: float = np.inf) -> Array:
    """Return the dual coefficients (n, targets).

    The kernel takes 4 n^2 bytes. Where `memory_limit` (bytes) has room for half as much again and the
    conditioning allows, a float32 copy is factored; otherwise the kernel itself is, in place.
    """
    spare_bytes = memory_limit - triangle_bytes(problem.size, np.float64)
    room_for_copy = spare_bytes >= triangle_bytes(problem.size, np.float32)
    solution, gram = np.empty_like(problem.y), None
    for penalty, targets in problem.penalties(alpha):
        gram, rhs = gram or problem.gram(), problem.rhs[:, targets]
        if room_for_copy and worth_refining(gram, penalty):
            with contextlib.suppress(np.linalg.LinAlgError):
                refined = Refinement(problem, gram, penalty)
                solution[:, targets] = refined.solve(refined.factor().solve, rhs, refined.tolerance[targets])
                continue
            del refined
        try:
            solution[:, targets] = gram.factor(penalty).solve(rhs)
        except np.linalg.LinAlgError:
            solution[:, targets] = _least_squares(problem, penalty, rhs)
        gram = None
    return problem.root_weights * solution


def _least_squares(problem: Problem, alpha: float, rhs: Array) -> Array:
    message = "the kernel plus alpha is singular or indefinite: using the least-squares solution"
    warnings.warn(message, LinAlgWarning, stacklevel=4)
    matrix = problem.kernel.basis(problem.X)(problem.X, 0).T
    matrix *= problem.root_weights
    matrix *= problem.root_weights.T
    matrix.flat[:: problem.size + 1] += alpha
    return lstsq(matrix, rhs, overwrite_a=True)[0]
