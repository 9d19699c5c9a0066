"""Preconditioned conjugate gradients, for many right-hand sides at once."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from heliaster.kernel_ridge.blocks import Array

Operator: TypeAlias = Callable[[Array], Array]

# The rate of convergence is judged only after this many steps.
STEPS_TO_JUDGE = 8


def conjugate_gradients(
    multiply: Operator,
    precondition: Operator,
    rhs: Array,
    tolerance: Array,
    max_iter: int,
    *,
    stop_if_slow: bool = False,
) -> tuple[Array, bool]:
    """Solve A x = rhs (n, k) for a positive definite A. Return x, and whether every column converged.

    `multiply` applies A, and `precondition` applies an approximate inverse of A. A column has converged when
    its error e has sqrt(e^T A e) within `tolerance` (k,), as estimated through the preconditioner.
    With `stop_if_slow`, the iteration stops once its rate so far is too slow to converge in `max_iter` steps.
    """
    solution = np.zeros_like(rhs)
    residual = rhs
    direction = correction = precondition(residual)
    # The energy of each column is the estimate of e^T A e.
    energy = first_energy = _dot(residual, correction)
    for done in range(max_iter):
        active = ~(np.abs(energy) <= tolerance**2)
        if not active.any():
            break
        if stop_if_slow and done >= STEPS_TO_JUDGE:
            progress = done / max_iter
            on_schedule = np.abs(first_energy) ** (1 - progress) * tolerance ** (2 * progress)
            if np.any(active & (energy > on_schedule)):
                break
        image = multiply(direction)
        step = _ratio(energy, _dot(direction, image), active)
        solution += step * direction
        residual = residual - step * image
        correction = precondition(residual)
        # Polak and Ribiere's form, which tolerates the rounding in a float32 preconditioner.
        beta = _ratio(-step * _dot(correction, image), energy, active)
        direction = correction + beta * direction
        energy = _dot(residual, correction)
    return solution, bool(np.all(np.abs(energy) <= tolerance**2))


def _dot(left: Array, right: Array) -> Array:
    """Return the dot product (k,) of each column of `left` (n, k) with the same column of `right`."""
    return np.einsum("ij,ij->j", left, right)


def _ratio(top: Array, bottom: Array, active: Array) -> Array:
    """Return top / bottom, with zero for the columns that have converged, so that they stop moving."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=active & (bottom != 0))
