"""What the estimators share: checking input, and prediction."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.kernels import predict
from heliaster.kernel_ridge.pairwise import choose_kernel

# Float32 rows are widened a block at a time, so a large input is never copied.
ACCEPTED: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class KernelRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """A weighted sum of kernel functions: kernel(X, X_fit_) @ dual_coef_."""

    kernel: Any
    gamma_: float | None
    X_fit_: Array
    dual_coef_: Array

    def predict(self, X: ArrayLike) -> Array:
        """Return float64 predictions (n,) or (n, targets) for X (n, features)."""
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, **ACCEPTED)
        kernel = choose_kernel(self, self.gamma_, rows, self.X_fit_)
        return predict(kernel, rows, self.X_fit_, self.dual_coef_)

    def _training_data(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        return validate_data(self, X, y, multi_output=True, y_numeric=True, **ACCEPTED)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
