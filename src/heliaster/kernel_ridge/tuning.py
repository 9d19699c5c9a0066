"""Kernel ridge that picks its own penalty and kernel width."""

import contextlib
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, check_cv

from heliaster.errors import InputError
from heliaster.kernel_ridge.base import KernelRegressor
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.pairwise import choose_kernel
from heliaster.kernel_ridge.solvers.exact import solve_exact
from heliaster.kernel_ridge.solvers.hold_out import inverse_residuals
from heliaster.kernel_ridge.solvers.memory import bytes_allowed, require_room
from heliaster.kernel_ridge.solvers.problem import Problem, checked_penalties

LOSSES = {"squared": np.square, "absolute": np.abs}


class KernelRidgeCV(KernelRegressor):
    """Kernel ridge tuned in closed form, by holding out each row, group or block of rows in turn.

    Parameters
    ----------
    alphas : the penalties to try.
    gammas : the kernel widths to try. All targets share the one whose losses have the least product, so that
        no target's unit matters.
    kernel, degree, coef0, kernel_params, nu : as in `KernelRidge`, but the default kernel is "rbf".
    cv : None for leave-one-out, a number of contiguous blocks, or a scikit-learn splitter or list of splits.
        Each row must be held out once, with all rows outside its set used for training.
    alpha_per_target : whether each target gets its own penalty.
    loss : "squared" or "absolute", averaged over the held-out residuals with the sample weights.

    Attributes
    ----------
    alpha_ : the chosen penalty; (targets,) if there is one for each column of y.
    gamma_ : the chosen width.
    residuals_ : shaped like y. Each target less its prediction by a fit without that row's held-out set.
    losses_ : (gammas, alphas, targets); infinite where the penalty is too small to invert with.
    X_fit_, dual_coef_ : as in `KernelRidge`, fitted to all rows.

    Examples
    --------
    >>> X = np.linspace(0, 6, 40)[:, None]
    >>> model = KernelRidgeCV().fit(X, np.sin(X[:, 0]))
    >>> model.predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    def __init__(
        self,
        alphas: ArrayLike = (1e-4, 1e-3, 1e-2, 1e-1, 1.0, 10.0),
        *,
        gammas: Sequence[float | None] = (None,),
        kernel: str | Callable[..., float] = "rbf",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        nu: float = 1.5,
        cv: Any = None,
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
        if self.loss not in LOSSES:
            raise InputError(f"unknown loss {self.loss!r}: choose squared or absolute")
        if np.ndim(np.asarray(self.gammas)) != 1 or not len(self.gammas):
            raise InputError(f"gammas must be a list of one or more widths, not {self.gammas!r}")
        rows, targets = self._training_data(X, y)
        require_room(len(targets), 2, bytes_allowed(None), "tune on a sample of them")
        alphas, sets = checked_penalties(self.alphas), _held_out_sets(self.cv, rows, groups)
        kernels = [choose_kernel(self, gamma, rows) for gamma in self.gammas]
        problems = [Problem.of(kernel, rows, targets, sample_weight) for kernel in kernels]
        residuals = np.array([_residuals(problem, alphas, sets) for problem in problems])
        losses = np.average(LOSSES[self.loss](residuals), axis=2, weights=problems[0].root_weights[:, 0] ** 2)
        if not np.isfinite(losses).any():
            raise InputError("the kernel is singular or indefinite with every penalty: try larger alphas")
        width, penalties = self._choose(losses)

        self.losses_, self.gamma_, self.X_fit_ = losses, self.gammas[width], rows
        one_each = self.alpha_per_target and targets.ndim == 2
        self.alpha_ = alphas[penalties] if one_each else float(alphas[penalties[0]])
        self.residuals_ = residuals[width, penalties, :, np.arange(len(penalties))].T.reshape(targets.shape)
        self.dual_coef_ = solve_exact(problems[width], self.alpha_).reshape(targets.shape)
        return self

    def _choose(self, losses: Array) -> tuple[int, Array]:
        """Return the place of the best width, and of each target's penalty at that width."""
        scores = np.log(losses + np.finfo(float).tiny)
        if not self.alpha_per_target:
            scores = np.broadcast_to(scores.mean(axis=2, keepdims=True), scores.shape)
        width = int(scores.min(axis=1).sum(axis=1).argmin())
        return width, scores[width].argmin(axis=0)


def _held_out_sets(cv: Any, X: Array, groups: ArrayLike | None) -> list[Array]:
    """Share the rows out into sets of increasing row numbers."""
    n_rows = X.shape[0]
    labels = np.arange(n_rows) if groups is None else np.asarray(groups)
    if labels.shape != (n_rows,):
        raise InputError(f"groups has shape {labels.shape}: give a label for each of {n_rows} rows")
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        raise InputError("nothing is left to fit when the one sample or group is held out: give two or more")
    if cv is None:
        return np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    splitter = GroupKFold(int(cv)) if isinstance(cv, Integral) and groups is not None else check_cv(cv)
    splits = list(splitter.split(X, groups=groups))
    sets = [np.sort(test) for _, test in splits]
    all_trained = all(len(train) + len(test) == n_rows for train, test in splits)
    if not (all_trained and np.array_equal(np.sort(np.concatenate(sets)), np.arange(n_rows))):
        raise InputError("cv must hold out each row once and train on all the rest, as KFold does")
    return sets


def _residuals(problem: Problem, alphas: Array, sets: list[Array]) -> Array:
    """Return the held-out residuals (alphas, n, targets)."""
    gram, rows = problem.gram(), np.concatenate(sets)
    residuals = np.full((len(alphas), *problem.y.shape), np.inf)
    for found, alpha in zip(residuals, alphas, strict=True):
        with contextlib.suppress(np.linalg.LinAlgError):
            found[rows] = np.concatenate(inverse_residuals(problem, gram, alpha, sets))
    return residuals
