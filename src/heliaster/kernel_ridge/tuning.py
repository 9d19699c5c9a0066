"""Kernel ridge regression that chooses its own penalty and kernel width."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.kernel_ridge.base import KernelRegressor, one_of
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.grid import Grid
from heliaster.kernel_ridge.kernels import AnyKernel
from heliaster.kernel_ridge.pairwise import choose_kernel
from heliaster.kernel_ridge.solvers.exact import solve_exact, solve_with_intercept
from heliaster.kernel_ridge.solvers.nystrom import Features, Moments, likeliest_variance
from heliaster.kernel_ridge.solvers.problem import Problem, checked_penalties
from heliaster.kernel_ridge.splits import Splits
from heliaster.kernel_ridge.widths import default_gammas

LOSSES = {"squared": np.square, "absolute": np.abs}
# Up to this many rows, scoring every default setting costs little more than a descent.
MOST_ROWS_FOR_EVERY_SETTING = 300
# Exact tuning takes some minutes on two cores at this size, and its time grows with the cube of the rows.
MOST_EXACT_ROWS = 20_000


class KernelRidgeCV(KernelRegressor):
    """Kernel ridge regression that chooses its penalty and kernel width by cross-validation.

    By default each row is held out in turn. The held-out residuals come from a formula, without refitting.

    Parameters
    ----------
    alphas
        The penalties to choose from.
    gammas
        The values of the kernel's `gamma` to choose from. A larger gamma gives a narrower kernel. Every value
        that you give is scored with every penalty. None spreads up to twelve values over the distances between
        the rows. With over 300 rows, only the settings on a downhill path to the lowest loss are then scored.
        All targets share the gamma with the lowest product of their losses, so their units do not matter.
    kernel, degree, coef0, kernel_params, nu
        As in `KernelRidge`, but the default kernel is "rbf".
    cv
        None for leave-one-out, a number of contiguous folds, a scikit-learn splitter, or a list of pairs of
        training and test row numbers.
    fit_intercept
        Whether each target gets a constant term, which is not penalised.
    alpha_per_target
        Whether each target gets its own penalty.
    loss
        "squared" or "absolute". The loss of the held-out residuals is averaged with the sample weights.
    solver, memory_limit, n_centres, random_state
        As in `KernelRidge`, but "auto" also turns to the Nystrom approximation above 20,000 rows.

    Attributes
    ----------
    alpha_
        The chosen penalty. It has shape (targets,) if y has two dimensions and `alpha_per_target` is true.
    gammas_, gamma_
        The values of gamma to choose from, and the chosen value.
    residuals_
        Each value of y minus its prediction by a fit without that row's held-out set, in the shape of y. A row
        that is tested more than once has the mean of its residuals, and a row that is never tested has NaN.
    losses_
        The mean held-out losses (gammas, alphas, targets). A setting that was not scored has NaN. A penalty
        that is too small for a stable matrix inverse has infinity.
    X_fit_, dual_coef_, solver_
        As in `KernelRidge`, for the final fit to all rows.
    intercept_
        The constant term of each target.
    amplitude_
        The maximum-likelihood standard deviation of each target's Gaussian process, in the target's unit. It
        scales the errors of `return_std`. The noise has the standard deviation ``amplitude_ * sqrt(alpha_)``.

    Examples
    --------
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> model = KernelRidgeCV().fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = KernelRegressor._parameter_constraints | {
        "gammas": ["array-like", None],
        "fit_intercept": ["boolean"],
        "alpha_per_target": ["boolean"],
        "loss": [one_of(LOSSES)],
    }

    def __init__(
        self,
        alphas: ArrayLike = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0),
        *,
        gammas: Sequence[float | None] | None = None,
        kernel: str | Callable[..., float] = "rbf",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        nu: float = 1.5,
        cv: Any = None,
        fit_intercept: bool = True,
        alpha_per_target: bool = True,
        loss: str = "squared",
        solver: str = "auto",
        memory_limit: float | None = None,
        n_centres: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.alphas = alphas
        self.gammas = gammas
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.nu = nu
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.alpha_per_target = alpha_per_target
        self.loss = loss
        self.solver = solver
        self.memory_limit = memory_limit
        self.n_centres = n_centres
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose the penalty and gamma with the lowest held-out loss, and fit all rows with those settings.

        Parameters
        ----------
        X
            The features (n, features).
        y
            The targets, of shape (n,) or (n, targets).
        sample_weight
            A weight (n,) for each row. A row with a weight of zero has no effect.
        groups
            A label (n,) for each row. Rows with the same label are held out together.

        Returns
        -------
        KernelRidgeCV
            This estimator, fitted.
        """
        rows, targets = self._training_data(X, y)
        solver = self._choose_solver(len(targets), triangles=2, most_exact_rows=MOST_EXACT_ROWS)
        alphas = checked_penalties(self.alphas)
        gammas = self._candidate_gammas(rows)
        splits = Splits.of(self.cv, rows, targets, groups)
        problem = Problem.of(choose_kernel(self, None, rows), rows, targets, sample_weight)
        # The targets are centred first, because a large mean would cost digits before the intercept removed it.
        mean = np.average(problem.y, axis=0, weights=problem.weights) * self.fit_intercept
        problem = replace(problem, y=problem.y - mean)
        problems = [replace(problem, kernel=choose_kernel(self, gamma, rows)) for gamma in gammas]

        grid = Grid(
            problems,
            alphas,
            splits,
            loss=LOSSES[self.loss],
            intercept=self.fit_intercept,
            alpha_per_target=self.alpha_per_target,
        )
        widths_are_searched = self.gammas is None and len(gammas) > 1
        every_setting = not widths_are_searched or problem.size <= MOST_ROWS_FOR_EVERY_SETTING
        shuffled_rows = self._shuffled_rows(problem.size)
        centre_rows = shuffled_rows[: self._centre_count()]
        if solver == "exact":
            grid.score_exact_fits(shuffled_rows, every_setting=every_setting)
        else:
            grid.score_nystrom_fits(centre_rows, every_setting=every_setting)
        width, penalties = grid.best()

        self.solver_ = solver
        self.losses_ = grid.losses
        self.gammas_ = gammas
        self.gamma_ = gammas[width]
        one_each = self.alpha_per_target and targets.ndim == 2
        self.alpha_ = alphas[penalties] if one_each else float(alphas[penalties[0]])
        residuals = [grid.residuals[width, penalty][:, target] for target, penalty in enumerate(penalties)]
        self.residuals_ = _mean_by_row(residuals, splits.tested, problem.size).reshape(targets.shape)

        if solver == "exact":
            dual_coef, intercept, variance = self._fit_exact(problems[width])
        else:
            dual_coef, intercept, variance = self._fit_nystrom(problems[width], centre_rows)
        # Indexing with () turns the value of a single target into a plain number.
        self.dual_coef_ = dual_coef.reshape(-1, *targets.shape[1:])
        self.intercept_ = (mean + intercept).reshape(targets.shape[1:])[()]
        self.amplitude_ = np.sqrt(variance.clip(min=0)).reshape(targets.shape[1:])[()]
        return self

    def _candidate_gammas(self, rows: Array) -> list[float | None]:
        gammas = default_gammas(self.kernel, rows) if self.gammas is None else list(self.gammas)
        if np.asarray(gammas).ndim != 1 or not gammas:
            raise InputError(f"`gammas=` must be a list of one or more numbers, not {self.gammas!r}.")
        return gammas

    def _fit_exact(self, problem: Problem) -> tuple[Array, Array, Array]:
        """Return the dual coefficients (n, targets), and each target's intercept and squared amplitude."""
        if self.fit_intercept:
            dual_coef, intercept = solve_with_intercept(problem, self.alpha_)
        else:
            dual_coef = solve_exact(problem, self.alpha_)
            intercept = np.zeros(problem.y.shape[1])
        self.X_fit_ = problem.X
        self._weights = problem.weights
        self._moments = None
        variance = (problem.y * dual_coef).sum(axis=0) / problem.n_weighted_rows
        return dual_coef, intercept, variance

    def _fit_nystrom(self, problem: Problem, centre_rows: Array) -> tuple[Array, Array, Array]:
        """Return the dual coefficients (centres, targets), and each target's intercept and squared amplitude."""
        features = Features.select(problem.kernel, problem.X[centre_rows])
        moments = Moments.of(problem, features, intercept=self.fit_intercept)
        coefficients = moments.coefficients(self.alpha_)
        self.X_fit_ = features.centres
        self._weights = None
        self._moments = moments
        variance = likeliest_variance(problem, moments, coefficients, self.alpha_)
        return features.dual_coef(coefficients), -moments.mean @ coefficients, variance

    def _variance(self, kernel: AnyKernel, rows: Array) -> Array:
        return self.amplitude_**2 * self._unit_variance(kernel, rows, self.alpha_, self.fit_intercept)


def _mean_by_row(residuals: list[Array], rows: Array, n_rows: int) -> Array:
    """Average each target's residuals over the tests of each row. `rows` holds the row of each residual.

    The result has shape (n_rows, targets), with NaN for a row that was never tested.
    """
    totals = np.column_stack([np.bincount(rows, values, n_rows) for values in residuals])
    counts = np.bincount(rows, minlength=n_rows)
    with np.errstate(invalid="ignore"):
        return totals / counts[:, None]
