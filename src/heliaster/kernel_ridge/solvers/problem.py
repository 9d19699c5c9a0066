"""A kernel ridge problem, checked and written as one symmetric system.

Let K be the kernel matrix, and S the diagonal matrix of the square roots of the sample weights. The system is
(S K S + alpha I) x = S y, and the dual coefficients are S x.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array, map_blocks
from heliaster.kernel_ridge.kernels import AnyKernel
from heliaster.kernel_ridge.solvers.triangle import Symmetric, panel_columns

# This share of the largest weight replaces a weight of zero. It cannot move a fit, but allows division.
LEAST_WEIGHT = 1e-120


@dataclass(frozen=True)
class Problem:
    """A kernel, the rows X (n, features), float64 targets y (n, targets) and square roots of the weights (n, 1)."""

    kernel: AnyKernel
    X: Array
    y: Array
    root_weights: Array

    @classmethod
    def of(cls, kernel: AnyKernel, X: Array, y: Array, sample_weight: ArrayLike | None) -> "Problem":
        """Build a problem from an estimator's input. The sample weights are checked, and y gets two dimensions."""
        weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
        if weights.shape not in ((), (len(y),)):
            raise InputError(
                f"`sample_weight=` has shape {weights.shape}. Give one weight for each of {len(y)} rows."
            )
        if not (weights.min() >= 0 and 0 < weights.max() < np.inf):
            raise InputError(
                "The weights in `sample_weight=` must be finite, never negative and not all zero."
            )
        weights = np.broadcast_to(weights, len(y)).clip(min=LEAST_WEIGHT * weights.max())
        targets = np.asarray(y, dtype=np.float64).reshape(len(y), -1)
        return cls(kernel, X, targets, np.sqrt(weights)[:, None])

    @property
    def size(self) -> int:
        """The number of training rows."""
        return len(self.y)

    @property
    def weights(self) -> Array:
        """The sample weights, of shape (n,)."""
        return self.root_weights[:, 0] ** 2

    @property
    def n_weighted_rows(self) -> int:
        """The number of rows whose sample weight was not zero."""
        return int(np.count_nonzero(self.weights > 2 * LEAST_WEIGHT * self.weights.max()))

    @property
    def rhs(self) -> Array:
        """The right-hand side S y, of shape (n, targets)."""
        return self.root_weights * self.y

    @property
    def rhs_and_ones(self) -> Array:
        """The right-hand side, with a last column for a target that is 1 in every row. An intercept needs that."""
        return np.hstack([self.rhs, self.root_weights])

    def spread(self) -> Array:
        """Return each target's weighted standard deviation, or 1e-9 of its mean if that is larger."""
        mean = np.average(self.y, axis=0, weights=self.weights)
        deviation = np.sqrt(np.average((self.y - mean) ** 2, axis=0, weights=self.weights))
        return np.maximum(deviation, 1e-9 * np.abs(mean))

    def penalties(self, alpha: ArrayLike) -> Iterator[tuple[float, Array]]:
        """Yield each distinct penalty, largest first, with a mask of the targets that have that penalty."""
        return penalty_groups(alpha, self.y.shape[1])

    def take(self, rows: Array) -> "Problem":
        """Return the same problem on only these rows."""
        return Problem(self.kernel, self.X[rows], self.y[rows], self.root_weights[rows])

    def gram(self) -> Symmetric:
        """Return the weighted kernel matrix S K S, in float64."""
        basis = self.kernel.basis(self.X)
        weighted = (self.root_weights != 1).any()

        def panel(columns: slice) -> Array:
            block = basis(self.X[columns], columns.start)
            if weighted:
                block *= self.root_weights[columns.start :]
                block *= self.root_weights[columns].T
            return block

        gram = Symmetric(list(map_blocks(panel, panel_columns(self.size), self.kernel.thread_safe)))
        if not np.isfinite(gram.diagonal()).all():
            raise InputError("The kernel overflows on these rows. Scale the features to smaller values.")
        return gram


def penalty_groups(alpha: ArrayLike, n_targets: int) -> Iterator[tuple[float, Array]]:
    """Yield each distinct penalty, largest first, with a mask (targets,) of the targets that have that penalty."""
    alphas = checked_penalties(alpha)
    if (alphas == alphas[0]).all():
        alphas = np.full(n_targets, alphas[0])
    if len(alphas) != n_targets:
        raise InputError(
            f"`alpha=` has {len(alphas)} values for {n_targets} targets. Give one value, or one for each target."
        )
    for penalty in np.unique(alphas)[::-1]:
        yield float(penalty), alphas == penalty


def checked_penalties(alpha: ArrayLike) -> Array:
    """Return the penalties as a flat array, after checking that none is negative or infinite."""
    alphas = np.asarray(alpha, dtype=np.float64).ravel()
    if not (alphas.size and alphas.min() >= 0 and alphas.max() < np.inf):
        raise InputError(f"Each penalty alpha must be a finite number of zero or more, not {alpha!r}.")
    return alphas
