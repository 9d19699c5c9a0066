"""A drop-in replacement for scikit-learn's `KernelRidge`."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from heliaster.kernel_ridge.base import KernelRegressor, at_least
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.kernels import AnyKernel
from heliaster.kernel_ridge.pairwise import choose_kernel
from heliaster.kernel_ridge.solvers.exact import solve_exact
from heliaster.kernel_ridge.solvers.memory import bytes_allowed
from heliaster.kernel_ridge.solvers.nystrom_iterative import solve_nystrom
from heliaster.kernel_ridge.solvers.problem import Problem


class KernelRidge(KernelRegressor):
    """Kernel ridge regression, with scikit-learn's parameters, defaults and results.

    The dual coefficients c solve ``(K + alpha I) c = y``, where K is the kernel matrix of the training rows.

    Parameters
    ----------
    alpha
        The ridge penalty, or one penalty for each target. A larger penalty gives a smoother fit.
    kernel
        "rbf", "matern", "laplacian", any other kernel name of scikit-learn, "precomputed", or a function of
        two rows.
    gamma, degree, coef0, kernel_params
        The kernel's parameters, as in scikit-learn. A larger `gamma` gives a narrower kernel.
    nu
        The smoothness of the Matern kernel: 0.5, 1.5 or 2.5.
    solver
        "exact", "nystrom" or "auto". The Nystrom approximation builds the fit on a random sample of the rows,
        called centres, and trains it on all rows. "auto" is exact whenever `memory_limit` allows.
    memory_limit
        The bytes that the solver may use for its matrices, not counting the data. None means half of the
        machine's memory.
    n_centres
        The number of Nystrom centres. None means 4,000, or fewer if `memory_limit` requires.
    random_state
        The seed for drawing the centres.

    Attributes
    ----------
    X_fit_
        The training rows, or the Nystrom centres, of shape (m, features).
    dual_coef_
        The coefficient of each of those rows, of shape (m,) or (m, targets).
    solver_
        The solver that was used: "exact" or "nystrom".

    Examples
    --------
    >>> model = KernelRidge(alpha=1e-6, kernel="rbf").fit([[0.0], [1.0], [2.0]], [0.0, 1.0, 4.0])
    >>> model.predict([[1.0], [2.0]]).round(3)
    array([1., 4.])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = KernelRegressor._parameter_constraints | {
        "alpha": [at_least(0), "array-like"],
        "gamma": [at_least(0), None],
    }

    def __init__(
        self,
        alpha: ArrayLike = 1,
        *,
        kernel: str | Callable[..., float] = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        nu: float = 1.5,
        solver: str = "auto",
        memory_limit: float | None = None,
        n_centres: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.nu = nu
        self.solver = solver
        self.memory_limit = memory_limit
        self.n_centres = n_centres
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to training rows.

        Parameters
        ----------
        X
            The features (n, features), or the kernel matrix (n, n) if the kernel is "precomputed".
        y
            The targets, of shape (n,) or (n, targets). There is no intercept, so centre the targets.
        sample_weight
            A weight (n,) for each row. A row with a weight of zero has no effect.

        Returns
        -------
        KernelRidge
            This estimator, fitted.
        """
        rows, targets = self._training_data(X, y)
        problem = Problem.of(choose_kernel(self, self.gamma, rows), rows, targets, sample_weight)
        solver = self._choose_solver(problem.size, triangles=1)
        if solver == "exact":
            dual_coef = solve_exact(problem, self.alpha, bytes_allowed(self.memory_limit))
            self.X_fit_ = rows
            self._weights = problem.weights
            self._moments = None
        else:
            shuffled_rows = self._shuffled_rows(problem.size)
            fit = solve_nystrom(problem, self.alpha, shuffled_rows, self._centre_count())
            dual_coef = fit.dual_coef
            self.X_fit_ = fit.centres
            self._weights = None
            self._moments = fit.moments
        self.solver_ = solver
        self.gamma_ = self.gamma
        self.dual_coef_ = dual_coef.reshape(-1, *targets.shape[1:])
        return self

    def _variance(self, kernel: AnyKernel, rows: Array) -> Array:
        return self._unit_variance(kernel, rows, self.alpha, intercept=False)
