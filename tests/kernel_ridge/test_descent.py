"""The default search scores a few settings, and finds what scoring all of them finds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_friedman1

from heliaster.kernel_ridge import Kernel, KernelRidgeCV
from heliaster.kernel_ridge.descent import descend
from heliaster.kernel_ridge.solvers.cells import cell_residuals
from heliaster.kernel_ridge.solvers.leave_one_out import leave_one_out_residuals
from heliaster.kernel_ridge.solvers.problem import Problem

ROWS = 400


def ripples_on_a_slope(random):
    """A wide kernel fits the slope and is a local minimum. Only a narrow kernel finds the ripples."""
    X = random.uniform(size=(ROWS, 1))
    return X, 3 * X[:, 0] + 0.5 * np.sin(200 * X[:, 0]) + random.normal(0, 0.3, ROWS)


def noisy_plane(random):
    X = random.normal(size=(ROWS, 60))
    return X, X.sum(axis=1) + random.normal(0, 4, ROWS)


def targets_of_unlike_noise(random):
    X = random.normal(size=(ROWS, 3))
    return X, np.sin(X) * [1e-50, 1, 1e50] * (1 + random.normal(size=X.shape) * [0.001, 0.1, 3])


def friedman(random):
    return make_friedman1(ROWS, noise=0.1, random_state=0)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (ripples_on_a_slope, {}),
        (noisy_plane, {"kernel": "laplacian", "loss": "absolute"}),
        (targets_of_unlike_noise, {}),
        (targets_of_unlike_noise, {"alpha_per_target": False, "fit_intercept": False}),
        (friedman, {"alphas": [1, 0, 1e-4, 1e-15, 1e-2]}),
        (friedman, {"cv": 4}),
    ],
)
def test_the_descent_ends_at_the_best_setting_of_the_whole_grid(data, settings):
    X, y = data(np.random.default_rng(0))
    searched = KernelRidgeCV(**settings).fit(X, y)
    whole = KernelRidgeCV(gammas=searched.gammas_, **settings).fit(X, y)
    assert searched.gamma_ == whole.gamma_
    np.testing.assert_array_equal(searched.alpha_, whole.alpha_)
    np.testing.assert_allclose(
        searched.residuals_ / y.std(axis=0), whole.residuals_ / y.std(axis=0), atol=2e-4
    )
    assert np.isnan(searched.losses_).mean() > 0.3
    assert not np.isnan(whole.losses_).any()


def test_the_descent_takes_sparse_rows_and_ignores_rows_of_zero_weight(simulate):
    X, y, weights = simulate(ROWS)
    expected = KernelRidgeCV().fit(X, y, weights).predict(X)
    spoiled = np.where(weights[:, None] > 0, y, 1e9)
    found = KernelRidgeCV().fit(sparse.csr_array(X), spoiled, weights).predict(X)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@given(st.integers(0, 7), st.integers(0, 5), st.integers(0, 5), st.integers(0, 47))
def test_the_bottom_of_a_slanting_valley_is_found_from_any_start(best_width, penalty_1, penalty_2, start):
    widths, penalties = np.indices((8, 6))[..., None]
    floor = np.clip(np.array([penalty_1, penalty_2]) + widths - best_width, 0, 5)
    scores = (widths - best_width) ** 2 + 10 * (penalties - floor) ** 2
    estimates = np.ones(scores.shape)
    estimates[np.unravel_index(start, (8, 6))] = 0
    scored = []
    descend(lambda *setting: scored.append(setting) or scores[setting], estimates)
    assert {(best_width, penalty_1), (best_width, penalty_2)} <= set(scored)
    assert len(scored) == len(set(scored))


@pytest.mark.parametrize("gamma", [1e-3, 0.1, 10])
@pytest.mark.parametrize("alpha", [1e-7, 1e-4, 1])
def test_the_quick_ways_give_the_float64_residuals(simulate, as_if_large, gamma, alpha):
    X, y, weights = simulate(200)
    problem = Problem.of(Kernel("rbf", gamma), X, y - y.mean(axis=0), weights + 0.1)
    expected = leave_one_out_residuals(problem, problem.gram(), alpha, intercept=True)
    mixed = leave_one_out_residuals(problem, problem.gram(), alpha, intercept=True, allow_float32=True)
    in_cell = cell_residuals(problem, np.array([alpha]), intercept=True)[0]
    for found in (mixed, in_cell):
        assert np.all(np.std(found - expected, axis=0) < 1e-3 * expected.std(axis=0))
