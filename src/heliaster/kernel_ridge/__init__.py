"""Kernel ridge regression: scikit-learn estimators, and the array functions beneath them.

`Kernel` and `predict` do not import scikit-learn, so a program that only runs a stored model starts quickly.
The estimators are imported when they are first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from heliaster.kernel_ridge.kernels import Kernel, predict

if TYPE_CHECKING:
    from heliaster.kernel_ridge.estimator import KernelRidge
    from heliaster.kernel_ridge.many_splits import hold_out_residuals
    from heliaster.kernel_ridge.tuning import KernelRidgeCV

__all__ = ["Kernel", "KernelRidge", "KernelRidgeCV", "hold_out_residuals", "predict"]

_MODULES = {"KernelRidge": "estimator", "KernelRidgeCV": "tuning", "hold_out_residuals": "many_splits"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
