"""The base class of the two estimators, which checks settings and input, chooses a solver and predicts."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval, InvalidParameterError, Options, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from heliaster.errors import HeliasterWarning, InputError, warn
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.kernels import AnyKernel, predict
from heliaster.kernel_ridge.pairwise import KERNELS, choose_kernel
from heliaster.kernel_ridge.solvers.memory import bytes_allowed, has_room, require_room
from heliaster.kernel_ridge.solvers.nystrom import Moments, centres_within, nystrom_variance
from heliaster.kernel_ridge.solvers.problem import Problem
from heliaster.kernel_ridge.solvers.variance import posterior_variance

# The input that the estimators accept. Float32 rows are converted a block at a time, so a large input is never copied.
ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class ParameterError(InputError, InvalidParameterError):
    """An estimator has an invalid parameter. This is also scikit-learn's `InvalidParameterError`."""


def at_least(least: float, kind: type = Real) -> Interval:
    """Return scikit-learn's constraint that a parameter is a number of `least` or more."""
    return Interval(kind, least, None, closed="left")


def one_of(names: Iterable[str]) -> StrOptions:
    """Return scikit-learn's constraint that a parameter is one of these names."""
    return StrOptions(set(names))


class KernelRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """The base of both estimators, which predict ``kernel(X, X_fit_) @ dual_coef_ + intercept_``."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kernel": [one_of(KERNELS), callable],
        "degree": [at_least(0)],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "kernel_params": [dict, None],
        "nu": [Options(Real, {0.5, 1.5, 2.5})],
        "solver": [one_of(["auto", "exact", "nystrom"])],
        "n_centres": [at_least(1, Integral), None],
        "random_state": ["random_state"],
    }
    kernel: Any
    solver: str
    memory_limit: float | None
    n_centres: int | None
    random_state: int | np.random.RandomState | None
    gamma_: float | None
    X_fit_: Array
    dual_coef_: Array
    intercept_: float | Array = 0.0
    # `return_std` needs the sample weights of an exact fit, or the moments of a Nystrom fit.
    _weights: Array | None
    _moments: Moments | None

    @overload
    def predict(self, X: ArrayLike, return_std: Literal[False] = False) -> Array: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[Array, Array]: ...
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predict the targets of new rows.

        Parameters
        ----------
        X
            The features (n, features).
        return_std
            Whether to return an error for each prediction too. Each such call factors the kernel matrix again,
            so ask for all rows at once.

        Returns
        -------
        predictions : numpy.ndarray
            Float64 values of shape (n,) or (n, targets), like the targets of the fit.
        standard_deviations : numpy.ndarray
            Only with `return_std`: the posterior standard deviation of the Gaussian process whose mean is the
            fit, in the same shape. It leaves out the noise of a new measurement.
        """
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **ACCEPTED)
        kernel = choose_kernel(self, self.gamma_, rows, self.X_fit_)
        predicted = predict(kernel, rows, self.X_fit_, self.dual_coef_) + self.intercept_
        if not return_std:
            return predicted
        if self.kernel == "precomputed":
            raise InputError(
                "`return_std=True` needs the kernel of each new row with itself, which a precomputed kernel "
                "lacks. Give the features and the kernel's name instead."
            )
        return predicted, np.sqrt(self._variance(kernel, rows)).reshape(predicted.shape)

    def _variance(self, kernel: AnyKernel, rows: Array) -> Array:
        """Return the posterior variance (n, targets) at these rows."""
        raise NotImplementedError

    def _unit_variance(self, kernel: AnyKernel, rows: Array, alpha: ArrayLike, intercept: bool) -> Array:
        """Return the posterior variance (n, targets) of a Gaussian process whose covariance is the kernel itself."""
        if self._moments is not None:
            return nystrom_variance(kernel, self.X_fit_, self._moments, alpha, rows)
        # The variance does not depend on the targets' values, so any array of their shape stands in for them.
        problem = Problem.of(kernel, self.X_fit_, self.dual_coef_, self._weights)
        return posterior_variance(problem, alpha, rows, intercept=intercept)

    def _choose_solver(self, n_rows: int, *, triangles: int, most_exact_rows: float = np.inf) -> str:
        """Return "exact" or "nystrom", and warn if "auto" turns to the Nystrom approximation.

        `triangles` is the number of copies of the kernel matrix's lower triangle that an exact fit would hold.
        """
        limit = bytes_allowed(self.memory_limit)
        if self.kernel == "precomputed":
            if self.solver == "nystrom":
                raise InputError(
                    "The Nystrom solver needs features, not a precomputed kernel. Use `solver='exact'`."
                )
            return "exact"
        if self.solver == "exact":
            require_room(n_rows, triangles, limit, "Raise `memory_limit=`, or use `solver='nystrom'`.")
        if self.solver != "auto":
            return self.solver
        if not has_room(n_rows, triangles, limit):
            obstacle = "need more memory than `memory_limit=` allows."
        elif n_rows > most_exact_rows:
            obstacle = "be slow. To wait for an exact fit, give `solver='exact'`."
        else:
            return "exact"
        warn(
            f"The Nystrom approximation is used, because an exact fit of {n_rows:,} rows would {obstacle}",
            HeliasterWarning,
        )
        return "nystrom"

    def _centre_count(self) -> int:
        return self.n_centres or centres_within(bytes_allowed(self.memory_limit))

    def _shuffled_rows(self, n_rows: int) -> Array:
        return check_random_state(self.random_state).permutation(n_rows)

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
