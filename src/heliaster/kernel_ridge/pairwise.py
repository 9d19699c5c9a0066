"""Every kernel that scikit-learn's `KernelRidge` takes, in the form that the solvers need."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array, as_dense
from heliaster.kernel_ridge.kernels import NAMES, AnyKernel, Basis, Kernel

KERNELS = {*NAMES, *kernel_metrics(), "precomputed"}


def choose_kernel(settings: Any, gamma: float | None, *inputs: Array) -> AnyKernel:
    """Return the kernel that the estimator `settings` asks for, in a form that suits the dense or sparse inputs."""
    name = settings.kernel
    if callable(name):
        return _Function(partial(pairwise_kernels, metric=name, **(settings.kernel_params or {})))
    if name == "precomputed":
        return _Precomputed()
    if name in NAMES and not any(map(issparse, inputs)):
        return Kernel(name, gamma, settings.nu)
    if name == "matern":
        matern = Kernel(name, gamma, settings.nu)
        return _Blockwise(lambda centres, rows: matern(as_dense(centres), as_dense(rows)))
    # On small inputs scikit-learn spends longer on checks than on a linear or polynomial kernel.
    if name == "linear":
        return _Blockwise(_products)
    if name in ("poly", "polynomial"):
        scale = 1 / inputs[0].shape[1] if gamma is None else gamma
        return _Blockwise(lambda *pair: (scale * _products(*pair) + settings.coef0) ** settings.degree)
    parameters = {} if gamma is None else {"gamma": gamma}
    return _Blockwise(
        partial(pairwise_kernels, metric=name, filter_params=True, coef0=settings.coef0, **parameters)
    )


def _products(centres: Array, rows: Array) -> Array:
    return as_dense(centres @ rows.T)


@dataclass(frozen=True)
class _Blockwise:
    """A kernel given by a function matrix(centres, rows), which returns a whole block of kernel values."""

    matrix: Callable[..., Array]
    thread_safe: ClassVar[bool] = True

    def basis(self, centres: Array) -> Basis:
        centres = centres.astype(np.float64, copy=False)
        return lambda rows, first: np.ascontiguousarray(
            self.block(centres[first:], rows.astype(np.float64, copy=False)), dtype=np.float64
        )

    def block(self, centres: Array, rows: Array) -> Array:
        return self.matrix(centres, rows)


class _Function(_Blockwise):
    """A kernel given by a user's function of two rows. The function is slow, so each pair is evaluated once."""

    thread_safe: ClassVar[bool] = False

    def block(self, centres: Array, rows: Array) -> Array:
        if issparse(rows) or not np.array_equal(centres[: len(rows)], rows):
            return self.matrix(rows, centres).T
        square = self.matrix(rows)
        rest = centres[len(rows) :]
        return np.vstack([square, self.matrix(rows, rest).T]) if len(rest) else square


class _Precomputed:
    """A precomputed kernel, for which each row of X holds its kernel values with every training row."""

    thread_safe = True

    def basis(self, centres: Array) -> Basis:
        if centres.shape[0] != centres.shape[1]:
            raise InputError(
                f"A precomputed training kernel must be square, but X has shape {centres.shape}."
            )
        return lambda rows, first: np.array(as_dense(rows[:, first:]).T, dtype=np.float64, order="C")
