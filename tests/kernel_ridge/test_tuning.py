"""`KernelRidgeCV` as a newcomer calls it, and the errors of both estimators."""

import numpy as np
import pytest
from sklearn import model_selection as selection
from sklearn.datasets import load_diabetes
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct, Matern
from sklearn.linear_model import Ridge

from heliaster.errors import InputError
from heliaster.kernel_ridge import KernelRidge, KernelRidgeCV


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 1e4), (1e5, -1e9)])
def test_the_defaults_suit_unscaled_features_and_targets(unit, offset):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = KernelRidgeCV().fit(unit * X[:300], y[:300] + offset)
    assert model.score(unit * X[300:], y[300:] + offset) > 0.45


def test_the_widths_reach_fine_structure():
    X = np.random.default_rng(0).uniform(0, 1, (400, 1))
    y = np.sin(150 * X[:, 0])
    assert KernelRidgeCV().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.99


@pytest.mark.parametrize(
    "cv",
    [
        selection.TimeSeriesSplit(3, gap=4),
        selection.ShuffleSplit(4, train_size=0.5, test_size=0.3, random_state=0),
        selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        selection.StratifiedKFold(3),
        selection.LeaveOneOut(),
        selection.PredefinedSplit(np.arange(60) % 3 - 1),
    ],
)
def test_any_splitter_gives_the_losses_of_refits_with_an_intercept(simulate, any_size, cv):
    X, y, weights = simulate(60)
    X, y, weights = X + 3, (y[:, 0] > 5000) + 100, weights + 0.1
    model, ridge = KernelRidgeCV([2.0], kernel="linear", cv=cv).fit(X, y, weights), Ridge(2.0)
    splits = list(cv.split(X, y))
    rows = np.concatenate([test for _, test in splits])
    missed = np.concatenate([y[b] - ridge.fit(X[a], y[a], weights[a]).predict(X[b]) for a, b in splits])
    assert model.losses_.item() == pytest.approx(np.average(missed**2, weights=weights[rows]))
    expected = [missed[rows == row].mean() if row in rows else np.nan for row in range(60)]
    np.testing.assert_allclose(model.residuals_, expected, atol=1e-8)
    np.testing.assert_allclose(model.predict(X + 1), ridge.fit(X, y, weights).predict(X + 1))


@pytest.mark.parametrize(
    ("kernel", "prior"), [("rbf", RBF(2)), ("matern", Matern(2)), ("linear", DotProduct(0, "fixed"))]
)
def test_errors_are_those_of_a_gaussian_process(simulate, any_size, kernel, prior):
    (X, y, weights), X_new, alphas = simulate(), simulate(600, seed=1)[0], [0.01, 0.5]
    weights = weights + 0.1
    model = KernelRidge(alphas, kernel=kernel, gamma=1 / 8).fit(X, y, weights)
    mean, error = model.predict(X_new, return_std=True)
    np.testing.assert_array_equal(mean, model.predict(X_new))
    for target, alpha in enumerate(alphas):
        process = GaussianProcessRegressor(prior, alpha=alpha / weights, optimizer=None).fit(X, y[:, target])
        np.testing.assert_allclose(error[:, target], process.predict(X_new, return_std=True)[1], rtol=1e-6)


def test_tuned_errors_are_in_the_unit_of_the_target(simulate):
    (X, y, _), (X_new, y_new, _) = simulate(200, 2), simulate(2000, 2, seed=1)
    model = KernelRidgeCV().fit(X, y[:, 0])
    mean, error = model.predict(X_new, return_std=True)
    size, noise = model.amplitude_**2, model.amplitude_**2 * model.alpha_
    prior = size * RBF((2 * model.gamma_) ** -0.5) + size * 1e6  # the constant stands for the intercept
    expected = (
        GaussianProcessRegressor(prior, alpha=noise, optimizer=None).fit(X, y[:, 0]).predict(X_new, True)
    )
    np.testing.assert_allclose([mean, error], expected, rtol=1e-3)
    assert 0.58 < np.mean(np.abs(y_new[:, 0] - mean) < np.sqrt(error**2 + noise)) < 0.78


def test_errors_that_cannot_be_known_are_refused():
    with pytest.raises(InputError, match="precomputed kernel lacks"):
        KernelRidge(kernel="precomputed").fit(np.eye(3), [1, 2, 3]).predict(np.eye(3), return_std=True)
