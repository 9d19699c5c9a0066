import tracemalloc

import numpy as np
import pytest
from scipy.linalg import LinAlgWarning
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.linear_model import Ridge

from heliaster.errors import HeliasterWarning
from heliaster.kernel_ridge import KernelRidge
from heliaster.kernel_ridge.solvers import nystrom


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
    monkeypatch.setattr(nystrom, "MAX_PASSES", 1)
    with pytest.warns(LinAlgWarning, match="not converged"):
        KernelRidge(kernel="rbf", solver="nystrom", n_centres=20).fit(*simulate(2000))
