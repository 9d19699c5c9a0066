"""The drop-in for scikit-learn's `KernelRidge`."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from heliaster.errors import HeliasterWarning, InputError, warn
from heliaster.kernel_ridge.base import KernelRegressor, at_least, one_of
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.pairwise import choose_kernel
from heliaster.kernel_ridge.solvers.exact import solve_exact
from heliaster.kernel_ridge.solvers.memory import bytes_allowed, has_room, require_room
from heliaster.kernel_ridge.solvers.nystrom import centres_within, solve_nystrom
from heliaster.kernel_ridge.solvers.problem import Problem
from heliaster.kernel_ridge.solvers.variance import posterior_variance


class KernelRidge(KernelRegressor):
    """Kernel ridge regression, with scikit-learn's parameters, defaults and results.

    Parameters
    ----------
    alpha : the penalty, or one for each target.
    kernel : "rbf", "matern", "laplacian", any other of scikit-learn's names, "precomputed", or a function
        of two rows.
    gamma, degree, coef0, kernel_params : as in scikit-learn.
    nu : the Matern kernel's smoothness: 0.5, 1.5 or 2.5.
    solver : "exact", "nystrom", or "auto", which is exact whenever that fits in `memory_limit`.
    memory_limit : bytes for the solver's matrices, the data aside. None means half of the machine's memory.
    n_centres : how many rows the Nystrom solver builds on. None means 4,000, or what the limit allows.
    random_state : seeds the choice of those rows.

    Attributes
    ----------
    X_fit_ : (m, features) the training rows, or the Nystrom solver's centres.
    dual_coef_ : (m,) or (m, targets) their coefficients.
    solver_ : "exact" or "nystrom".

    Examples
    --------
    >>> model = KernelRidge(alpha=1e-6, kernel="rbf").fit([[0.0], [1.0], [2.0]], [0.0, 1.0, 4.0])
    >>> model.predict([[1.0], [2.0]]).round(3)
    array([1., 4.])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = KernelRegressor._parameter_constraints | {
        "alpha": [at_least(0), "array-like"],
        "gamma": [at_least(0), None],
        "solver": [one_of(["auto", "exact", "nystrom"])],
        "n_centres": [at_least(1, Integral), None],
        "random_state": ["random_state"],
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
        """Fit y (n,) or (n, targets) to X (n, features), with an optional weight for each row."""
        rows, targets = self._training_data(X, y)
        problem = Problem.of(choose_kernel(self, self.gamma, rows), rows, targets, sample_weight)
        limit = bytes_allowed(self.memory_limit)
        solver = self._choose_solver(problem.size, limit)
        if solver == "exact":
            centres, dual_coef = rows, solve_exact(problem, self.alpha, limit)
        else:
            n_centres, random = self.n_centres or centres_within(limit), check_random_state(self.random_state)
            centres, dual_coef = solve_nystrom(problem, self.alpha, n_centres, random)
        self.solver_, self.gamma_, self.X_fit_ = solver, self.gamma, centres
        self.dual_coef_ = dual_coef.reshape(-1, *targets.shape[1:])
        self._weights = problem.weights if solver == "exact" else None
        return self

    def _variance(self, problem: Problem, rows: Array) -> Array:
        return posterior_variance(problem, self.alpha, rows)

    def _choose_solver(self, n_rows: int, limit: float) -> str:
        if self.kernel == "precomputed":
            if self.solver == "nystrom":
                raise InputError("the Nystrom solver needs features, not a precomputed kernel")
            return "exact"
        if self.solver == "exact":
            require_room(n_rows, 1, limit, "raise memory_limit, or use solver='nystrom'")
        if self.solver != "auto":
            return self.solver
        if has_room(n_rows, 1, limit):
            return "exact"
        warn(
            f"An exact fit of {n_rows:,} rows is over memory_limit: using the Nystrom solver",
            HeliasterWarning,
        )
        return "nystrom"
