"""Preconditioned conjugate gradients, for many right-hand sides at once."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from heliaster.kernel_ridge.blocks import Array

Operator: TypeAlias = Callable[[Array], Array]

STEPS_TO_JUDGE = 8


def conjugate_gradients(
    multiply: Operator,
    precondition: Operator,
    rhs: Array,
    tolerance: Array,
    max_iter: int,
    *,
    impatient: bool = False,
) -> tuple[Array, bool]:
    """Solve A x = rhs (n, k) for a positive definite A. Return x, and whether every column converged.

    `multiply` applies A, and `precondition` applies something near its inverse. A column has converged when
    its error e has sqrt(e^T A e) within `tolerance` (k,), as estimated through the preconditioner.
    An `impatient` run stops as soon as its pace so far would not converge within `max_iter` steps.
    """
    solution, residual = np.zeros_like(rhs), rhs
    direction = correction = precondition(residual)
    energy = first_energy = _dot(residual, correction)
    for done in range(max_iter):
        active = ~(np.abs(energy) <= tolerance**2)
        if not active.any():
            break
        if impatient and done >= STEPS_TO_JUDGE:
            share = done / max_iter
            if np.any(active & (energy > np.abs(first_energy) ** (1 - share) * tolerance ** (2 * share))):
                break
        image = multiply(direction)
        step = _ratio(energy, _dot(direction, image), active)
        solution += step * direction
        residual = residual - step * image
        correction = precondition(residual)
        # Polak and Ribiere's form, which bears with the rounding in a float32 preconditioner.
        direction = correction + _ratio(-step * _dot(correction, image), energy, active) * direction
        energy = _dot(residual, correction)
    return solution, bool(np.all(np.abs(energy) <= tolerance**2))


def _dot(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)


def _ratio(top: Array, bottom: Array, active: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=active & (bottom != 0))
