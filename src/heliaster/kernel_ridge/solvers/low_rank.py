"""The exact solution without a full factorisation, for a large kernel matrix whose eigenvalues fall off quickly.

The first columns are factored, which gives K = F F^T + remainder. With D the remainder's diagonal plus
alpha, F F^T + D is cheap to invert and preconditions conjugate gradients on the whole float64 system.
"""

import math

import numpy as np
from scipy.linalg import get_blas_funcs

from heliaster.core.blas import one_blas_thread
from heliaster.kernel_ridge.blocks import Array, slices
from heliaster.kernel_ridge.solvers.conjugate_gradients import Operator
from heliaster.kernel_ridge.solvers.refinement import Refinement, rounding_noise
from heliaster.kernel_ridge.solvers.triangle import FEW_VECTORS, Cholesky, Symmetric

# Below this many rows, a full factorisation is quicker.
FEWEST_ROWS = 3000
# From this many rows, a failed attempt costs little beside a full factorisation.
ALWAYS_ROWS = 8000
# F has one column for this many rows.
ROWS_PER_RANK = 7
# A full factorisation costs as much as n / ROWS_PER_STEP conjugate gradient steps for one target.
ROWS_PER_STEP = 160
# A step for several targets costs this many times as much.
SEVERAL_TARGETS_COST = 2.2
TILE_ELEMENTS = 2**17  # This many float32 values fit in a core's cache.
# The largest relative error that float32 may cause in the preconditioner.
ROUNDING_ALLOWED = 0.25


def worth_trying(n_rows: int, n_targets: int) -> bool:
    """Tell whether there are enough rows, and few enough targets, for this method to be the fastest."""
    return n_rows >= FEWEST_ROWS and n_targets <= FEW_VECTORS


def solve_low_rank(refined: Refinement, rhs: Array, tolerance: Array) -> Array:
    """Solve for the right-hand sides (n, k), or raise `LinAlgError` once a full factorisation looks quicker."""
    step_cost = 1 if rhs.shape[1] == 1 else SEVERAL_TARGETS_COST
    steps = int(len(rhs) / ROWS_PER_STEP / step_cost)
    n_leading = math.ceil(len(refined.gram.panels) / ROWS_PER_RANK)
    leading = Symmetric(refined.gram.panels[:n_leading])
    if len(rhs) < ALWAYS_ROWS and _likely_steps(refined, leading) > steps:
        raise np.linalg.LinAlgError(
            "A low-rank solver would be slow on this kernel matrix, so a full Cholesky factorisation takes over."
        )
    factor = _rough_factor(refined, leading).dense()
    remainder = refined.scale * refined.gram.diagonal() - np.einsum("ij,ij->i", factor, factor)
    penalty = refined.scale * refined.alpha
    diagonal = remainder.clip(min=0) + penalty
    # D overstates the system where the remainder is large, so the error is understated and the tolerance is tightened.
    caution = min(2, 5 * np.sqrt(penalty / diagonal.max()))
    return refined.solve(_woodbury(factor, diagonal), rhs, caution * tolerance, steps * 3 // 2)


def _likely_steps(refined: Refinement, leading: Symmetric) -> float:
    """Estimate the number of conjugate gradient steps, from the top square of the leading columns alone.

    The last pivots of that square show how much of a typical row the leading columns leave unexplained.
    """
    rank = sum(panel.shape[1] for panel in leading.panels)
    square = Symmetric([panel[: len(panel) - leading.size + rank] for panel in leading.panels])
    remainder = np.median(_rough_factor(refined, square).diagonal()[-50:]) ** 2
    return 5 + 12 * np.sqrt(remainder / (refined.scale * refined.alpha))


def _rough_factor(refined: Refinement, panels: Symmetric) -> Cholesky:
    """Factor panels of the scaled kernel in float32, with no penalty."""
    jitter = refined.scale * rounding_noise(np.float32, refined.gram)
    return panels.scaled_copy(refined.scale, np.float32).factor(jitter)


def _woodbury(factor: Array, diagonal: Array) -> Operator:
    """Return a function that multiplies by inv(F F^T + D), by the Woodbury identity. F is overwritten.

    With G = F / sqrt(D), the inverse is (I - G inv(I + G^T G) G^T) between two divisions by sqrt(D).
    """
    root = np.sqrt(diagonal).astype(np.float32)[:, None]
    factor /= root
    upper = get_blas_funcs("syrk", dtype=np.float32)(1, factor.T)
    # With a larger trace the subtraction in `solve` leaves only rounding error, and convergence is misjudged.
    if upper.trace() * np.finfo(np.float32).eps > ROUNDING_ALLOWED:
        raise np.linalg.LinAlgError(
            "Float32 rounding would spoil the low-rank solver here, so a full Cholesky factorisation takes over."
        )
    core = Symmetric([upper.T]).factor(1)
    # A matrix product would copy G first. A tile stays cached while each vector is multiplied with it.
    tiles = slices(len(factor), TILE_ELEMENTS // core.size + 1)

    @one_blas_thread()
    def solve(vectors: Array) -> Array:
        scaled = np.ascontiguousarray((vectors / root).T, np.float32)
        projection = np.sum([scaled[:, None, rows] @ factor[rows] for rows in tiles], axis=0)[:, 0]
        weights = np.ascontiguousarray(core.solve(projection.T).T)[..., None]
        removed = np.hstack([(factor[rows] @ weights)[..., 0] for rows in tiles])
        return (scaled - removed).T / root

    return solve
