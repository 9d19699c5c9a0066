"""The solver for more rows than an exact kernel has room for.

The fit is confined to m centres drawn from the rows: (Kmn W Knm + alpha Kmm) c = Kmn W y. Conjugate gradients
solve this, computing Knm afresh, block by block, in each pass. It is solved for u = L^T c, where
Kmm = L L^T, so that the penalty is alpha I.
"""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import LinAlgWarning, cho_factor, cho_solve, get_blas_funcs, solve_triangular
from scipy.linalg.lapack import dpstrf

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array, map_blocks, row_blocks, slices
from heliaster.kernel_ridge.solvers.conjugate_gradients import conjugate_gradients
from heliaster.kernel_ridge.solvers.problem import Problem

DEFAULT_CENTRES = 4000
# The preconditioner sees this many rows for each centre. More cost more once, and save passes.
SAMPLE_ROWS_PER_CENTRE = 12
# A centre is dropped if the others give all but this share of its kernel function.
REDUNDANT = 1e-10
# The root mean square error allowed in the fitted values, as a share of the target's spread.
TOLERANCE = 1e-3
MAX_PASSES = 100


def centres_within(memory_limit: float) -> int:
    """Return how many centres to use, leaving room for six float64 matrices of m x m."""
    return int(np.clip(np.sqrt(memory_limit / 48), 1, DEFAULT_CENTRES))


def solve_nystrom(
    problem: Problem, alpha: ArrayLike, n_centres: int, random: np.random.RandomState
) -> tuple[Array, Array]:
    """Return the centres (m, features) and their dual coefficients (m, targets)."""
    penalties = list(problem.penalties(alpha))
    order = random.permutation(problem.size)
    system = _System(problem, order[:n_centres])
    covariance = system.estimate_covariance(order[:n_centres], order[n_centres:])
    rhs = system.project(lambda _, rows: problem.y[rows])
    tolerance = TOLERANCE * problem.spread() * np.linalg.norm(problem.root_weights)
    solution = np.empty_like(rhs)
    for penalty, targets in penalties:
        shifted = covariance.copy(order="F")
        shifted.flat[:: len(shifted) + 1] += max(penalty, 1e-13 * covariance.trace())
        precondition = partial(cho_solve, cho_factor(shifted, overwrite_a=True), check_finite=False)
        solution[:, targets], converged = conjugate_gradients(
            partial(system.multiply, penalty), precondition, rhs[:, targets], tolerance[targets], MAX_PASSES
        )
        if not converged:
            message = f"the Nystrom solver has not converged in {MAX_PASSES} passes: raise alpha"
            warnings.warn(message, LinAlgWarning, stacklevel=3)
    return system.centres, system.dual_coef(solution)


class _System:
    """Products with the features F = Knm inv(L^T), which are never held whole."""

    def __init__(self, problem: Problem, candidates: Array) -> None:
        rows = problem.X[candidates]
        gram = problem.kernel.basis(rows)(rows, 0).T
        factor, pivots, rank, _ = dpstrf(
            gram, REDUNDANT * gram.diagonal().max(), lower=True, overwrite_a=True
        )
        if rank == 0:
            raise InputError("the Nystrom solver needs a positive definite kernel: choose another")
        self.problem = problem
        self.lower = np.asfortranarray(factor[:rank, :rank])
        self.centres = rows[pivots[:rank] - 1]
        self.basis = problem.kernel.basis(self.centres)

    def dual_coef(self, vectors: Array) -> Array:
        return solve_triangular(self.lower, vectors, lower=True, trans="T", check_finite=False)

    def project(self, values: Callable[[Array, slice], Array]) -> Array:
        """Return F^T W v in one pass, where `values` gives v for a block of the kernel and its rows."""
        problem = self.problem

        def share(rows: slice) -> Array:
            block = self.basis(problem.X[rows], 0)
            return block @ (problem.root_weights[rows] ** 2 * values(block, rows))

        blocks = row_blocks(problem.size, len(self.lower))
        total = sum(map_blocks(share, blocks, problem.kernel.thread_safe))
        return solve_triangular(self.lower, total, lower=True, check_finite=False)

    def multiply(self, alpha: float, vectors: Array) -> Array:
        dual_coef = self.dual_coef(vectors)
        return self.project(lambda block, _: block.T @ dual_coef) + alpha * vectors

    def estimate_covariance(self, centres: Array, others: Array) -> Array:
        """Estimate F^T W F, above its diagonal, from the centres and a sample of the shuffled others."""
        trsm, syrk = get_blas_funcs(("trsm", "syrk"), dtype=np.float64)
        covariance = np.zeros_like(self.lower, order="F")
        sample = others[: SAMPLE_ROWS_PER_CENTRE * len(centres)]
        for rows, stands_for in ((centres, 1), (sample, len(others) / max(len(sample), 1))):
            for part in slices(len(rows), 1024):
                block = self.basis(self.problem.X[rows[part]], 0)
                block *= self.problem.root_weights[rows[part]].T
                features = trsm(1, self.lower, block.T, side=1, lower=True, trans_a=True, overwrite_b=True)
                covariance = syrk(stands_for, features, 1, covariance, trans=True, overwrite_c=True)
        return covariance
