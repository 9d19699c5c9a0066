import tracemalloc

import numpy as np
import pytest
from scipy.linalg import LinAlgWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, LeaveOneGroupOut, LeaveOneOut, TimeSeriesSplit

from heliaster.errors import HeliasterWarning
from heliaster.kernel_ridge import KernelRidge, KernelRidgeCV, tuning
from heliaster.kernel_ridge.solvers import nystrom_hold_out, nystrom_iterative


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """Precondition with a sample of the rows, as for a large input."""
    monkeypatch.setattr(nystrom_iterative, "LEAST_SAMPLE_ROWS", 0)


def rms_gap(found, expected, y):
    return np.max(np.sqrt(np.mean((found - expected) ** 2, axis=0)) / y.std(axis=0))


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("alpha", [1e-6, [0.01, 10]])
def test_it_is_ridge_regression_on_nystrom_features(simulate, kernel, alpha):
    X, y, weights = simulate(4000)
    model = KernelRidge(alpha, kernel=kernel, solver="nystrom", n_centres=80).fit(X, y, weights)
    features = Nystroem(kernel, n_components=80).fit(model.X_fit_).transform(X)
    expected = Ridge(np.array(alpha), fit_intercept=False).fit(features, y, weights).predict(features)
    assert rms_gap(model.predict(X), expected, y) < 3e-3


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_with_every_row_a_centre_it_is_exact_even_with_duplicates(simulate, kernel):
    X, y, weights = simulate()
    X[75:] = X[:75]
    model = KernelRidge(0.01, kernel=kernel, solver="nystrom").fit(X, y, weights)
    assert len(model.X_fit_) == {"rbf": 75, "linear": 5}[kernel]
    assert rms_gap(model.predict(X), Reference(0.01, kernel=kernel).fit(X, y, weights).predict(X), y) < 1e-6


def test_a_memory_limit_selects_it_and_is_kept(simulate):
    (X, y, _), (X_new, y_new, _) = simulate(10_000), simulate(1000, seed=1)
    model = KernelRidge(0.01, kernel="rbf", memory_limit=30e6)
    tracemalloc.start()
    with pytest.warns(HeliasterWarning, match="Nystrom"):
        model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.solver_ == "nystrom"
    assert peak < 30e6
    exact = KernelRidge(0.01, kernel="rbf").fit(X[:1000], y[:1000])
    assert model.score(X_new, y_new) > exact.score(X_new, y_new)


def test_it_says_when_it_stops_short(simulate, monkeypatch):
    monkeypatch.setattr(nystrom_iterative, "MAX_PASSES", 1)
    with pytest.warns(LinAlgWarning, match="not converged"):
        KernelRidge(kernel="rbf", solver="nystrom", n_centres=20).fit(*simulate(2000))


@pytest.mark.parametrize(("n_centres", "typical_gap"), [(600, 1e-4), (100, 0.01)])
def test_its_errors_are_those_of_the_exact_gaussian_process(simulate, n_centres, typical_gap):
    (X, y, weights), alphas = simulate(600, 2), [0.01, 0.5]
    weights = weights + 0.1
    X_new = np.vstack([simulate(200, 2, seed=1)[0], [[50, 50]]])
    model = KernelRidge(alphas, kernel="rbf", gamma=1 / 8, solver="nystrom", n_centres=n_centres)
    errors = model.fit(X, y, weights).predict(X_new, return_std=True)[1]
    for target, alpha in enumerate(alphas):
        process = GaussianProcessRegressor(RBF(2), alpha=alpha / weights, optimizer=None).fit(X, y[:, target])
        gaps = np.abs(errors[:, target] / process.predict(X_new, return_std=True)[1] - 1)
        assert np.quantile(gaps, 0.9) < typical_gap
    np.testing.assert_allclose(errors[-1], 1)


def test_errors_from_a_sample_of_the_rows_are_close_to_the_exact_ones(simulate):
    (X, y, _), X_new = simulate(2500, 2), simulate(200, 2, seed=1)[0]
    model = KernelRidge(0.1, kernel="rbf", gamma=1 / 8, n_centres=100)
    exact = model.fit(X, y).predict(X_new, return_std=True)[1]
    sampled = model.set_params(solver="nystrom").fit(X, y).predict(X_new, return_std=True)[1]
    assert np.quantile(np.abs(sampled / exact - 1), 0.9) < 0.1


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("cv", [LeaveOneOut(), LeaveOneGroupOut(), KFold(3), TimeSeriesSplit(3)])
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_tuning_gives_the_residuals_of_refits_on_nystrom_features(simulate, monkeypatch, cv, intercept):
    monkeypatch.setattr(nystrom_hold_out, "SMALL_SET", 12)
    (X, y, weights), groups = simulate(48), np.arange(48) % 11
    y, weights = y[:, 0], weights + 0.1
    model = KernelRidgeCV(
        [0.01, 1], gammas=[0.1], cv=cv, fit_intercept=intercept, solver="nystrom", n_centres=15
    )
    model.fit(X, y, weights, groups)
    features = Nystroem(gamma=0.1, n_components=15).fit(model.X_fit_).transform(X)
    ridge = Ridge(model.alpha_, fit_intercept=intercept)
    for train, test in cv.split(X, y, groups):
        expected = y[test] - ridge.fit(features[train], y[train], weights[train]).predict(features[test])
        np.testing.assert_allclose(model.residuals_[test], expected, rtol=1e-6)
    np.testing.assert_allclose(model.predict(X), ridge.fit(features, y, weights).predict(features))


def test_tuning_with_every_row_a_centre_is_exact_and_so_are_its_errors(simulate):
    (X, y, weights), X_new = simulate(100), simulate(50, seed=1)[0]
    exact = KernelRidgeCV(gammas=[0.1, 0.3]).fit(X, y, weights)
    model = KernelRidgeCV(gammas=[0.1, 0.3], solver="nystrom").fit(X, y, weights)
    np.testing.assert_allclose(model.losses_, exact.losses_, rtol=1e-5)
    np.testing.assert_allclose(model.predict(X_new, True), exact.predict(X_new, True), rtol=1e-5)


def test_tuning_keeps_to_a_memory_limit_and_its_errors_cover_new_rows(simulate):
    (X, y, _), (X_new, y_new, _) = simulate(5000, 3), simulate(2000, 3, seed=1)
    model = KernelRidgeCV(memory_limit=30e6, n_centres=200)
    tracemalloc.start()
    with pytest.warns(HeliasterWarning, match="more memory"):
        model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    mean, error = model.predict(X_new, return_std=True)
    # The median ignores the few new rows that lie far outside the data. The noise alone gives 0.067.
    assert np.all(np.median(np.abs(y_new - mean), axis=0) / [1000, 0.01] < 0.075)
    covered = np.abs(y_new - mean) < np.sqrt(error**2 + model.amplitude_**2 * model.alpha_)
    np.testing.assert_allclose(covered.mean(axis=0), 0.68, atol=0.06)


def test_tuning_is_exact_on_very_many_rows_only_on_request(simulate, monkeypatch):
    monkeypatch.setattr(tuning, "MOST_EXACT_ROWS", 50)
    X, y, _ = simulate(51)
    with pytest.warns(HeliasterWarning, match="would be slow"):
        assert KernelRidgeCV().fit(X, y).solver_ == "nystrom"
    assert KernelRidgeCV(solver="exact").fit(X, y).solver_ == "exact"
