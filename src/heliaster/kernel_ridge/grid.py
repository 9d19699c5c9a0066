"""The held-out losses of a grid of kernel widths and penalties, and the ways to fill that grid in."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from heliaster.core.blas import one_blas_thread
from heliaster.errors import InputError
from heliaster.kernel_ridge.blocks import Array
from heliaster.kernel_ridge.descent import descend
from heliaster.kernel_ridge.solvers.cells import cell_residuals, cells_of
from heliaster.kernel_ridge.solvers.hold_out import inverse_residuals
from heliaster.kernel_ridge.solvers.leave_one_out import leave_one_out_residuals
from heliaster.kernel_ridge.solvers.nystrom_hold_out import nystrom_residuals
from heliaster.kernel_ridge.solvers.problem import Problem
from heliaster.kernel_ridge.solvers.triangle import Symmetric
from heliaster.kernel_ridge.splits import Splits

# The cheap Nystrom fits that start a descent keep one in this many of the possible centres.
THINNING = 8


class Grid:
    """The held-out residuals and losses of the settings that have been scored so far.

    Parameters
    ----------
    problems
        The training data with each kernel width, from the widest to the narrowest if a descent is to be made.
    alphas
        The penalties (alphas,), in any order.
    splits
        The held-out sets.
    loss
        Turns residuals into losses, element by element.
    intercept, alpha_per_target
        As `fit_intercept` and `alpha_per_target` in `KernelRidgeCV`.

    Attributes
    ----------
    losses
        The mean losses (widths, alphas, targets). A setting that has not been scored has NaN.
    residuals
        The residuals (scored rows, targets) of each scored setting, by the index of its width and penalty.
    """

    def __init__(
        self,
        problems: list[Problem],
        alphas: Array,
        splits: Splits,
        *,
        loss: Callable[[Array], Array],
        intercept: bool,
        alpha_per_target: bool,
    ) -> None:
        self.problems = problems
        self.alphas = alphas
        self.splits = splits
        self.loss = loss
        self.intercept = intercept
        self.alpha_per_target = alpha_per_target
        self.losses = np.full((len(problems), len(alphas), problems[0].y.shape[1]), np.nan)
        self.residuals: dict[tuple[int, int], Array] = {}

    def score_exact_fits(self, shuffled_rows: Array, *, every_setting: bool) -> None:
        """Score exact fits at every setting, or along a descent. Each setting costs one matrix inverse."""

        @lru_cache(maxsize=1)
        def gram_at(width: int) -> Symmetric:
            return self.problems[width].gram()

        def residuals_at(width: int, penalty: int) -> Array:
            problem = self.problems[width]
            try:
                return self._exact_residuals(problem, gram_at(width), self.alphas[penalty], not every_setting)
            except np.linalg.LinAlgError:
                return np.full((len(self.splits.scored), problem.y.shape[1]), np.inf)

        if every_setting:
            self._score_all(residuals_at)
        elif self.splits.leave_one_out:
            self._descend(residuals_at, self._cell_losses())
        else:
            self._descend(residuals_at, self._thinned_nystrom_losses(shuffled_rows))

    def score_nystrom_fits(self, centre_rows: Array, *, every_setting: bool) -> None:
        """Score Nystrom fits at every setting, or along a descent. One width's penalties are solved together."""

        @cache
        def residuals_by_penalty(width: int) -> Array:
            return self._nystrom_residuals(self.problems[width], centre_rows)

        def residuals_at(width: int, penalty: int) -> Array:
            return residuals_by_penalty(width)[penalty]

        if every_setting:
            self._score_all(residuals_at)
        else:
            self._descend(residuals_at, self._thinned_nystrom_losses(centre_rows))

    def best(self) -> tuple[int, Array]:
        """Return the index of the best width, and the index (targets,) of each target's penalty at that width."""
        if not np.isfinite(self.losses).any():
            raise InputError(
                "No setting could be scored, because the kernel matrix is singular or indefinite with every penalty. "
                "Try larger `alphas=`."
            )
        scores = self._scores(self.losses)
        width = int(scores.min(axis=1).sum(axis=1).argmin())
        return width, scores[width].argmin(axis=0)

    def _scores(self, losses: Array) -> Array:
        """Return the log of the losses (..., targets), which can be added up whatever the targets' units."""
        scores = np.log(np.where(np.isnan(losses), np.inf, losses) + np.finfo(float).tiny)
        if self.alpha_per_target:
            return scores
        return np.broadcast_to(scores.mean(axis=-1, keepdims=True), scores.shape)

    def _mean_loss(self, residuals: Array, rows: Array) -> Array:
        """Average the loss of the residuals (..., rows, targets) over these rows, with their sample weights."""
        return np.average(self.loss(residuals), axis=-2, weights=self.problems[0].weights[rows])

    def _record(self, width: int, penalty: int, residuals: Array) -> None:
        self.residuals[width, penalty] = residuals
        self.losses[width, penalty] = self._mean_loss(residuals, self.splits.tested)

    def _score_all(self, residuals_at: Callable[[int, int], Array]) -> None:
        for width, penalty in np.ndindex(self.losses.shape[:2]):
            self._record(width, penalty, residuals_at(width, penalty))

    def _descend(self, residuals_at: Callable[[int, int], Array], estimated_losses: Array) -> None:
        increasing = np.argsort(self.alphas)

        def score(width: int, rank: int) -> Array:
            penalty = int(increasing[rank])
            self._record(width, penalty, residuals_at(width, penalty))
            return self._scores(self.losses[width, penalty])

        descend(score, self._scores(estimated_losses[:, increasing]))

    def _exact_residuals(self, problem: Problem, gram: Symmetric, alpha: float, allow_float32: bool) -> Array:
        if self.splits.leave_one_out:
            residuals = leave_one_out_residuals(
                problem, gram, alpha, intercept=self.intercept, allow_float32=allow_float32
            )
            return residuals[self.splits.tested]
        by_set = inverse_residuals(problem, gram, alpha, self.splits.left_out, intercept=self.intercept)
        return np.concatenate(by_set)[self.splits.scored]

    def _nystrom_residuals(self, problem: Problem, centre_rows: Array) -> Array:
        residuals = nystrom_residuals(
            problem, problem.X[centre_rows], self.alphas, self.splits.left_out, intercept=self.intercept
        )
        return residuals[:, self.splits.scored]

    def _cell_losses(self) -> Array:
        """Estimate all the leave-one-out losses (widths, alphas, targets) from small cells of rows."""
        cells = cells_of(self.problems[0].X)
        losses = np.empty_like(self.losses)
        with one_blas_thread():  # Threads only slow down matrices this small.
            for width, problem in enumerate(self.problems):
                by_cell = [
                    cell_residuals(problem.take(rows), self.alphas, intercept=self.intercept)
                    for rows in cells
                ]
                losses[width] = self._mean_loss(np.concatenate(by_cell, axis=1), np.concatenate(cells))
        return losses

    def _thinned_nystrom_losses(self, shuffled_rows: Array) -> Array:
        """Estimate all the losses (widths, alphas, targets) from Nystrom fits with a few of these rows as centres."""
        centre_rows = shuffled_rows[::THINNING]
        losses = np.empty_like(self.losses)
        for width, problem in enumerate(self.problems):
            losses[width] = self._mean_loss(self._nystrom_residuals(problem, centre_rows), self.splits.tested)
        return losses
