"""What the estimators share: checking settings and input, and prediction."""

from collections.abc import Iterable
from numbers import Real
from typing import Any, ClassVar, Literal, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, InvalidParameterError, Options, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.kernels import predict
from heliaster.kernel_ridge.pairwise import KERNELS, choose_kernel
from heliaster.kernel_ridge.solvers.problem import Problem

# Float32 rows are widened a block at a time, so a large input is never copied.
ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class ParameterError(InputError, InvalidParameterError):
    """A wrong setting. Code that catches scikit-learn's error catches this one."""


def at_least(least: float, kind: type = Real) -> Interval:
    return Interval(kind, least, None, closed="left")


def one_of(names: Iterable[str]) -> StrOptions:
    return StrOptions(set(names))


class KernelRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A weighted sum of kernel functions: kernel(X, X_fit_) @ dual_coef_ + intercept_."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kernel": [one_of(KERNELS), callable],
        "degree": [at_least(0)],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "kernel_params": [dict, None],
        "nu": [Options(Real, {0.5, 1.5, 2.5})],
    }
    kernel: Any
    gamma_: float | None
    X_fit_: Array
    dual_coef_: Array
    intercept_: float | Array = 0.0
    _weights: Array | None

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return float64 predictions (n,) or (n, targets) for X (n, features).

        With `return_std`, also return their standard deviations as a Gaussian process gives them, without the
        noise. Each such call factors the kernel again, so ask for all rows at once.
        """
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **ACCEPTED)
        kernel = choose_kernel(self, self.gamma_, rows, self.X_fit_)
        predicted = predict(kernel, rows, self.X_fit_, self.dual_coef_) + self.intercept_
        if not return_std:
            return predicted
        if self.kernel == "precomputed":
            raise InputError(
                "return_std needs features: a precomputed kernel lacks each new row's with itself"
            )
        if self._weights is None:
            raise InputError("return_std needs an exact fit: the Nystrom solver keeps only its centres")
        variance = self._variance(Problem.of(kernel, self.X_fit_, self.dual_coef_, self._weights), rows)
        return predicted, np.sqrt(variance).reshape(predicted.shape)

    def _variance(self, problem: Problem, rows: Array) -> Array:
        raise NotImplementedError

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        self._check_settings()
        return validate_data(self, X, y, multi_output=True, y_numeric=True, **ACCEPTED)

    def _check_settings(self) -> None:
        try:
            self._validate_params()
        except InvalidParameterError as error:
            raise ParameterError(*error.args) from None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
