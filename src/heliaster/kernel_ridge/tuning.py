"""Kernel ridge that picks its own penalty and kernel width."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.kernel_ridge.base import KernelRegressor, one_of
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.pairwise import choose_kernel
from heliaster.kernel_ridge.search import Splits, widths_for
from heliaster.kernel_ridge.solvers.exact import solve_exact, solve_with_intercept
from heliaster.kernel_ridge.solvers.hold_out import inverse_residuals
from heliaster.kernel_ridge.solvers.memory import bytes_allowed, require_room
from heliaster.kernel_ridge.solvers.problem import Problem, checked_penalties
from heliaster.kernel_ridge.solvers.variance import posterior_variance

LOSSES = {"squared": np.square, "absolute": np.abs}


class KernelRidgeCV(KernelRegressor):
    """Kernel ridge tuned in closed form, by holding out each row, group or block of rows in turn.

    Parameters
    ----------
    alphas : the penalties to try.
    gammas : the kernel widths to try. None takes them from the distances between the rows. All targets share
        the one whose losses have the least product, so that no target's unit matters.
    kernel, degree, coef0, kernel_params, nu : as in `KernelRidge`, but the default kernel is "rbf".
    cv : None for leave-one-out, a number of contiguous blocks, or any scikit-learn splitter or list of splits.
    fit_intercept : whether each target gets a constant, which is not penalised.
    alpha_per_target : whether each target gets its own penalty.
    loss : "squared" or "absolute", averaged over the held-out residuals with the sample weights.

    Attributes
    ----------
    alpha_ : the chosen penalty; (targets,) if there is one for each column of y.
    gammas_, gamma_ : the widths tried, and the chosen one.
    residuals_ : shaped like y. Each target less its prediction by a fit without that row's held-out set: the
        mean if the row is tested more than once, and NaN if never.
    losses_ : (gammas, alphas, targets); infinite where the penalty is too small to invert with.
    X_fit_, dual_coef_ : as in `KernelRidge`, fitted to all rows.
    intercept_ : the constant of each target.
    amplitude_ : the likeliest standard deviation of each target's Gaussian process, which puts the errors of
        `return_std` in the target's unit. The noise's is amplitude_ sqrt(alpha_).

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

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Tune on X (n, features) and y (n,) or (n, targets), and fit all rows with the best settings.

        Rows that share a label in `groups` (n,) are held out together.
        """
        rows, targets = self._training_data(X, y)
        require_room(len(targets), 2, bytes_allowed(None), "tune on a sample of them")
        gammas = widths_for(self.kernel, rows) if self.gammas is None else list(self.gammas)
        if np.ndim(np.asarray(gammas)) != 1 or not gammas:
            raise InputError(f"gammas must be a list of one or more widths, not {self.gammas!r}")
        alphas, splits = checked_penalties(self.alphas), Splits.of(self.cv, rows, targets, groups)
        given = Problem.of(choose_kernel(self, None, rows), rows, targets, sample_weight)
        # The intercept would take the mean out too, but only after a large one had cost digits.
        mean = np.average(given.y, axis=0, weights=given.weights) * self.fit_intercept
        problems = [
            replace(given, kernel=choose_kernel(self, gamma, rows), y=given.y - mean) for gamma in gammas
        ]
        residuals = np.array([self._residuals(problem, alphas, splits) for problem in problems])
        losses = np.average(LOSSES[self.loss](residuals), axis=2, weights=given.weights[splits.tested])
        if not np.isfinite(losses).any():
            raise InputError("the kernel is singular or indefinite with every penalty: try larger alphas")
        width, penalties = self._choose(losses)

        self.losses_, self.gammas_, self.gamma_ = losses, gammas, gammas[width]
        one_each = self.alpha_per_target and targets.ndim == 2
        self.alpha_ = alphas[penalties] if one_each else float(alphas[penalties[0]])
        chosen = residuals[width, penalties, :, np.arange(len(penalties))]
        self.residuals_ = _mean_by_row(chosen, splits.tested, len(targets)).reshape(targets.shape)
        self._fit_all(problems[width], mean, targets.shape)
        return self

    def _residuals(self, problem: Problem, alphas: Array, splits: Splits) -> Array:
        """Return the held-out residuals (alphas, scores, targets)."""
        gram = problem.gram()
        residuals = np.full((len(alphas), len(splits.scored), problem.y.shape[1]), np.inf)
        for found, alpha in zip(residuals, alphas, strict=True):
            with contextlib.suppress(np.linalg.LinAlgError):
                missed = inverse_residuals(
                    problem, gram, alpha, splits.left_out, intercept=self.fit_intercept
                )
                found[:] = np.concatenate(missed)[splits.scored]
        return residuals

    def _fit_all(self, problem: Problem, mean: Array, shape: tuple[int, ...]) -> None:
        if self.fit_intercept:
            dual_coef, intercept = solve_with_intercept(problem, self.alpha_)
        else:
            dual_coef, intercept = solve_exact(problem, self.alpha_), np.zeros_like(mean)
        self.X_fit_, self.dual_coef_, self._weights = problem.X, dual_coef.reshape(shape), problem.weights
        self.intercept_ = (mean + intercept).reshape(shape[1:])[()]
        variance = (problem.y * dual_coef).sum(axis=0) / np.count_nonzero(problem.counted)
        self.amplitude_ = np.sqrt(variance.clip(min=0)).reshape(shape[1:])[()]

    def _variance(self, problem: Problem, rows: Array) -> Array:
        return self.amplitude_**2 * posterior_variance(
            problem, self.alpha_, rows, intercept=self.fit_intercept
        )

    def _choose(self, losses: Array) -> tuple[int, Array]:
        """Return the place of the best width, and of each target's penalty at that width."""
        scores = np.log(losses + np.finfo(float).tiny)
        if not self.alpha_per_target:
            scores = np.broadcast_to(scores.mean(axis=2, keepdims=True), scores.shape)
        width = int(scores.min(axis=1).sum(axis=1).argmin())
        return width, scores[width].argmin(axis=0)


def _mean_by_row(residuals: Array, rows: Array, n_rows: int) -> Array:
    """Turn (targets, scores) into (n_rows, targets)."""
    totals = np.array([np.bincount(rows, values, n_rows) for values in residuals])
    with np.errstate(invalid="ignore"):
        return (totals / np.bincount(rows, minlength=n_rows)).T
