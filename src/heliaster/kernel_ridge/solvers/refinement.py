"""Mixed-precision refinement: a fast float32 Cholesky factor preconditions conjugate gradients in float64."""

import numpy as np

from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.solvers.conjugate_gradients import Operator, conjugate_gradients
from heliaster.kernel_ridge.solvers.problem import Problem
from heliaster.kernel_ridge.solvers.triangle import Cholesky, Symmetric

# Below this many rows, refinement costs more than float32 saves.
FEWEST_ROWS = 1200
# A bound on the error of any prediction, as a share of the target's standard deviation. True errors are far smaller.
TOLERANCE = 2e-4
# After this many steps, float32 is given up for a float64 factor.
MAX_ITER = 12


def rounding_noise(dtype: type[np.floating], gram: Symmetric) -> float:
    """Estimate how far rounding in a factorisation of this precision moves the eigenvalues of `gram`."""
    return float(4 * np.finfo(dtype).eps * np.sqrt(gram.size) * gram.diagonal().max())


def worth_refining(gram: Symmetric, alpha: float) -> bool:
    """Tell whether the matrix is large enough, and the penalty far enough above rounding, to use float32."""
    return gram.size >= FEWEST_ROWS and alpha > rounding_noise(np.float32, gram)


class Refinement:
    """A solver of (gram + alpha I) x = rhs, where `gram` is the problem's weighted kernel matrix.

    Its methods raise `LinAlgError` if float32 proves too coarse, and the caller then solves in float64.
    """

    def __init__(self, problem: Problem, gram: Symmetric, alpha: float) -> None:
        self.gram = gram
        self.alpha = alpha
        diagonal = np.abs(gram.diagonal())
        self.scale = 1 / (diagonal.max() + alpha)
        # An error e in the solution moves the prediction at x by at most sqrt(k(x, x)) sqrt(e^T A e).
        weights = problem.weights
        sensitivity = np.sqrt(np.max(diagonal / weights) + alpha / weights.max())
        self.tolerance = TOLERANCE * problem.spread() / sensitivity

    def factor(self) -> Cholesky:
        """Factor a copy of the matrix, scaled into float32's range."""
        return self.gram.scaled_copy(self.scale, np.float32).factor(self.scale * self.alpha)

    def multiply(self, vectors: Array) -> Array:
        """Return (gram + alpha I) @ vectors (n, k), in float64."""
        return self.gram @ vectors + self.alpha * vectors

    def solve(
        self, rough_solve: Operator, rhs: Array, tolerance: Array, max_iter: int, kept: Array | bool = True
    ) -> Array:
        """Solve for the right-hand sides (n, k), with `rough_solve` as an approximate inverse of the scaled matrix.

        `kept` (n, k) marks the rows that take part in each column's system.
        """

        def precondition(residual: Array) -> Array:
            sizes = np.abs(residual).max(axis=0) + np.finfo(float).tiny
            return rough_solve(residual / sizes) * (sizes * self.scale)

        solution, converged = conjugate_gradients(
            lambda vectors: kept * self.multiply(vectors),
            precondition,
            kept * rhs,
            tolerance,
            max_iter,
            stop_if_slow=True,
        )
        if not converged:
            raise np.linalg.LinAlgError(
                "The fast float32 solver did not converge, so a slower and more precise solver takes over."
            )
        return solution
