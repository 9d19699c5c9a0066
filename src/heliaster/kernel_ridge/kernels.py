"""The RBF, Matern and Laplacian kernels, and prediction from dual coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol, TypeAlias

import numpy as np

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array, map_blocks, row_blocks, slices

NAMES = ("rbf", "matern", "laplacian")
# exp(-80) is as good as zero. Smaller numbers are subnormal in float32, and slow to compute with.
LARGEST_EXPONENT = 80.0
CACHED_ELEMENTS = 2**15  # This many float64 values fit in a core's cache.

Basis: TypeAlias = Callable[[Array, int], Array]
"""The kernel functions of fixed centres. basis(rows, first) returns the kernel matrix of `centres[first:]` and the
rows, as a new C-ordered float64 array of shape (centres, rows)."""


class AnyKernel(Protocol):
    """The interface through which the solvers evaluate a kernel."""

    @property
    def thread_safe(self) -> bool:
        """Whether several threads may evaluate the kernel at once."""

    def basis(self, centres: Array) -> Basis:
        """Return the kernel functions of the centres (m, features)."""


@dataclass(frozen=True)
class Kernel:
    """A kernel that falls with the distance between two rows, and is 1 for equal rows.

    Call the kernel with X (n, features) and Y (m, features) to get their kernel matrix (n, m).

    Parameters
    ----------
    name
        "rbf" is ``exp(-gamma sum((x - y)^2))``, and "laplacian" is ``exp(-gamma sum(abs(x - y)))``. "matern" is
        the Matern kernel with the length scale ``1 / sqrt(2 gamma)``, which is also that of "rbf".
    gamma
        A larger value gives a narrower kernel. None means 1 divided by the number of features.
    nu
        The smoothness of the Matern kernel: 0.5, 1.5 or 2.5.

    Examples
    --------
    >>> Kernel("rbf", gamma=np.log(2))(np.array([[0.0]]), np.array([[0.0], [1.0]]))
    array([[1. , 0.5]])
    """

    name: str = "rbf"
    gamma: float | None = None
    nu: float = 1.5
    thread_safe: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(f"There is no kernel named {self.name!r}. Choose from {', '.join(NAMES)}.")
        if self.gamma is not None and not 0 <= self.gamma < np.inf:
            raise InputError(
                f"The kernel's `gamma=` must be a finite number of zero or more, not {self.gamma}."
            )
        if self.nu not in (0.5, 1.5, 2.5):
            raise InputError(f"The Matern kernel's smoothness `nu=` must be 0.5, 1.5 or 2.5, not {self.nu}.")

    def __call__(self, X: Array, Y: Array) -> Array:
        """Return the float64 kernel matrix (n, m) of X (n, features) and Y (m, features)."""
        return self.basis(Y)(X, 0).T

    def basis(self, centres: Array, *, any_order: bool = False) -> Basis:
        """Return the kernel functions of the centres (m, features), to be evaluated on many blocks of rows.

        With `any_order`, the results may be in Fortran order, which is faster to compute.
        """
        gamma = 1 / centres.shape[1] if self.gamma is None else float(self.gamma)
        if self.name == "laplacian":
            distances = _manhattan_distances(centres, gamma)
        else:
            scale = gamma if self.name == "rbf" else 4 * self.nu * gamma
            distances = _squared_distances(centres, scale, any_order)

        def evaluate(rows: Array, first: int) -> Array:
            block = distances(rows, first)
            flat = block.ravel(order="K")
            for part in slices(flat.size, CACHED_ELEMENTS):
                self._decay(flat[part])
            return block

        return evaluate

    def _decay(self, z: Array) -> None:
        """Turn scaled distances into kernel values, in place."""
        polynomial = None
        if self.name == "matern":
            z.clip(0, LARGEST_EXPONENT**2, out=z)
            np.sqrt(z, out=z)
            if self.nu == 1.5:
                polynomial = 1 + z
            elif self.nu == 2.5:
                polynomial = 1 + z * (1 + z / 3)
        else:
            z.clip(0, LARGEST_EXPONENT, out=z)
        np.negative(z, out=z)
        np.exp(z, out=z)
        if polynomial is not None:
            z *= polynomial


def _manhattan_distances(centres: Array, scale: float) -> Basis:
    from scipy.spatial.distance import cdist

    centres = np.ascontiguousarray(centres, dtype=np.float64)

    def distances(rows: Array, first: int) -> Array:
        block = cdist(centres[first:], np.ascontiguousarray(rows, dtype=np.float64), "cityblock")
        return np.multiply(block, scale, out=block)

    return distances


def _squared_distances(centres: Array, scale: float, any_order: bool) -> Basis:
    """Return a function that gives the scaled squared distances between the centres x and some rows y.

    One matrix product gives all the distances, because ``|x - y|^2 = [-2 x, |x|^2, 1] . [y, 1, |y|^2]``.
    """
    # The sum cancels badly far from the origin, so the origin is moved to a median, which no outlier can drag away.
    sample = centres[:: 1 + len(centres) // 16]
    origin = np.sort(sample, axis=0)[len(sample) // 2].astype(np.float64)

    def extended(rows: Array, norm_column: int) -> Array:
        """Return the moved rows with two more columns: the squared length in `norm_column`, and 1 in the other."""
        result = np.empty((len(rows), len(origin) + 2))
        moved = np.subtract(rows, origin, out=result[:, :-2])
        result[:, -2:] = 1
        # Rounding down leaves equal rows at or below zero, where the kernel is exactly 1.
        result[:, norm_column] = np.einsum("ij,ij->i", moved, moved) * (1 - 4 * np.finfo(float).eps)
        return result

    left = extended(centres, -2)
    left[:, :-2] *= -2 * scale
    left[:, -2:] *= scale
    if any_order:
        return lambda rows, first: (extended(rows, -1) @ left[first:].T).T
    return lambda rows, first: left[first:] @ extended(rows, -1).T


def kernel_diagonal(kernel: AnyKernel, X: Array) -> Array:
    """Return k(x, x), of shape (n,), for each row x of X (n, features)."""
    blocks = [X[rows] for rows in slices(X.shape[0], 128)]
    return np.concatenate([kernel.basis(block)(block, 0).diagonal().copy() for block in blocks])


def predict(kernel: AnyKernel, X: Array, centres: Array, dual_coef: Array) -> Array:
    """Predict from a fitted model's arrays, as ``kernel(X, centres) @ dual_coef``.

    The kernel matrix is computed in blocks, so the memory needed does not grow with the number of rows.

    Parameters
    ----------
    kernel
        The `Kernel` with which the model was fitted.
    X
        The rows (n, features) to predict for.
    centres
        The model's ``X_fit_``, of shape (m, features).
    dual_coef
        The model's ``dual_coef_``, of shape (m,) or (m, targets).

    Returns
    -------
    numpy.ndarray
        The predictions, of shape (n,) or (n, targets). Add the model's ``intercept_`` if it has one.

    Examples
    --------
    >>> predict(Kernel("rbf", gamma=np.log(2)), np.array([[0.0]]), np.array([[1.0]]), np.array([6.0]))
    array([3.])
    """
    basis = kernel.basis(centres, any_order=True) if isinstance(kernel, Kernel) else kernel.basis(centres)
    blocks = row_blocks(X.shape[0], centres.shape[0])
    parts = map_blocks(lambda rows: basis(X[rows], 0).T @ dual_coef, blocks, kernel.thread_safe)
    return np.concatenate([np.empty((0, *dual_coef.shape[1:])), *parts])
