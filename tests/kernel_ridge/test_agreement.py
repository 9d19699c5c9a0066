"""Default results agree with float64 scikit-learn to 1e-3 of the target's spread, however hard the input."""

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import LinAlgWarning
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.metrics.pairwise import kernel_metrics, rbf_kernel

from heliaster.kernel_ridge import KernelRidge
from heliaster.kernel_ridge.solvers import exact, low_rank, refinement

pytestmark = pytest.mark.filterwarnings("ignore:.*([Ss]ingular|ill-conditioned)")

DISTORTIONS = {
    "plain": lambda X: X,
    "far from the origin": lambda X: X + 1000,
    "mixed units": lambda X: X * np.logspace(-3, 3, X.shape[1]),
    "huge": lambda X: X * 1e4,
    "tiny": lambda X: X * 1e-3,
    "duplicates": lambda X: np.repeat(X[::2], 2, axis=0),
    "near duplicates": lambda X: np.repeat(X[::2], 2, axis=0) + 1e-6 * X,
    "one wild row": lambda X: np.vstack([X[:1] * 1e6, X[1:]]),
    "constant": np.ones_like,
}


def gap(found, expected, y):
    assert found.shape == expected.shape
    return np.max(np.abs(found - expected) / y.std(axis=0))


def gap_to_reference(X, y, X_new, weights=None, **settings):
    found, expected = (m(**settings).fit(X, y, weights).predict(X_new) for m in (KernelRidge, Reference))
    return gap(found, expected, y)


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "linear", "poly"])
@pytest.mark.parametrize("n_features", [2, 20])
def test_hard_inputs(simulate, any_size, distortion, kernel, n_features):
    X_all, y, _ = simulate(140, n_features)
    X_all, y = DISTORTIONS[distortion](X_all), y[:110]
    X, compared = X_all[:110], 0
    for alpha in [1e21, 1e3, 1, 1e-2, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10, 1e-13, 0]:
        reference = Reference(alpha, kernel=kernel)
        expected = reference.fit(X, y).predict(X_all)
        found = KernelRidge(alpha, kernel=kernel).fit(X, y).predict(X_all)
        assert np.isfinite(found).all()
        # Where the mere order of rows and features moves scikit-learn's answer, there is none to agree with.
        if gap(reference.fit(X[::-1, ::-1], y[::-1]).predict(X_all[:, ::-1]), expected, y) < 3e-5:
            assert gap(found, expected, y) < 1e-3, alpha
            compared += 1
    assert compared


@pytest.mark.parametrize("kernel", [*kernel_metrics(), lambda a, b: (a @ b + 1) ** 2])
@pytest.mark.parametrize("alpha", [0.1, 1e4])
def test_every_kernel_of_scikit_learn(simulate, any_size, kernel, alpha):
    X, y, weights = simulate(70)
    settings = {"alpha": alpha, "kernel": kernel, "gamma": 0.3, "degree": 2, "coef0": 0.5}
    assert gap_to_reference(abs(X), y, abs(X[:20] + 0.1), weights, **settings) < 1e-4


def test_a_function_gets_its_parameters_and_each_pair_once(simulate, any_size):
    (X, y, _), calls = simulate(70), []

    def kernel(a, b, power):
        calls.append(power)
        return (a @ b) ** power

    KernelRidge(kernel=kernel, kernel_params={"power": 2}).fit(X, y)
    assert calls == [2] * (70 * 71 // 2)


def test_a_precomputed_kernel_is_left_unchanged(simulate, any_size):
    X, y, weights = simulate()
    gram = rbf_kernel(X)
    gram.flags.writeable = False
    assert gap_to_reference(gram, y, rbf_kernel(X + 0.1, X), weights, kernel="precomputed") < 1e-4


@pytest.mark.parametrize("kernel", ["linear", "rbf", "laplacian", "matern"])
def test_sparse_rows_give_what_dense_rows_give(simulate, any_size, kernel):
    X, y, _ = simulate()
    X[X < 0] = 0
    model, expected = KernelRidge(kernel=kernel), KernelRidge(kernel=kernel).fit(X, y).predict(X)
    assert gap(model.fit(sparse.csc_array(X), y).predict(X), expected, y) < 1e-4
    assert gap(model.fit(X, y).predict(sparse.csr_matrix(X)), expected, y) < 1e-4


@pytest.mark.parametrize("alpha", [[1e-2, 1e-7], [1e-7, 1e-6], [1, 0.1], [0.5]])
@pytest.mark.parametrize("scale", [1e-3, 1])
def test_a_penalty_for_each_target_with_weights(simulate, any_size, alpha, scale):
    X, y, weights = simulate()
    assert gap_to_reference(X, y, X + 0.1, scale * weights, kernel="rbf", alpha=alpha) < 1e-4


@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_rows_of_zero_weight_are_ignored(simulate, any_size, alpha):
    X, y, weights = simulate()
    model, kept = KernelRidge(alpha, kernel="laplacian"), weights > 0
    expected = model.fit(X[kept], y[kept], weights[kept]).predict(X)
    assert gap(model.fit(X, np.where(kept[:, None], y, -1e9), weights).predict(X), expected, y) < 1e-4


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e7), (1e-60, 0), (1e60, 0), (0, 3), (0, 0)])
def test_targets_of_any_size(simulate, as_if_large, scale, offset):
    X = simulate()[0]
    y = scale * X[:, 0] + offset
    found, expected = (m(1e-3, kernel="rbf").fit(X, y).predict(X + 0.1) for m in (KernelRidge, Reference))
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-4 * scale)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_float32_rows_get_the_float64_answer(simulate, any_size, kernel):
    X, y, _ = simulate()
    X = (X + 100).astype(np.float32)
    expected = Reference(1e-3, kernel=kernel).fit(X.astype(float), y).predict(X.astype(float))
    assert gap(KernelRidge(1e-3, kernel=kernel).fit(X, y).predict(X), expected, y) < 1e-4


def test_an_offset_that_defeats_scikit_learn_changes_nothing(simulate, any_size):
    X, y, _ = simulate()
    expected = Reference(1e-4, kernel="rbf").fit(X, y).predict(X + 0.1)
    assert gap(KernelRidge(1e-4, kernel="rbf").fit(X + 1e8, y).predict(X + 1e8 + 0.1), expected, y) < 1e-4


@pytest.mark.parametrize("seed", range(8))
def test_a_repeated_row_without_a_penalty_gets_the_mean_of_its_targets(simulate, seed):
    X, y, _ = simulate(30, 20, seed)
    X[-1] = X[3]
    with pytest.warns(LinAlgWarning, match="least-squares"):
        model = KernelRidge(0, kernel="rbf").fit(X, y)
    np.testing.assert_allclose(model.predict(X)[3], (y[3] + y[-1]) / 2)


def test_precision_follows_the_conditioning(simulate, factored):
    X, y, _ = simulate(refinement.FEWEST_ROWS)
    assert gap_to_reference(X, y, X[:200] + 0.1, kernel="rbf", alpha=[1e-4, 1e-6]) < 1e-4
    assert factored == ["float32", "float64"]


@pytest.mark.parametrize(("gamma", "n_factors"), [(0.01, 2), (1, 3)])
def test_a_full_factor_is_made_only_if_a_partial_one_stalls(
    simulate, as_if_very_large, factored, gamma, n_factors
):
    X, y, _ = simulate(200, 3)
    assert gap_to_reference(X, y, X + 0.1, kernel="rbf", gamma=gamma, alpha=1e-4) < 1e-4
    assert len(factored) == n_factors  # A partial factor is two small ones.


@pytest.mark.parametrize(("n_features", "n_factors"), [(2, 3), (20, 2)])
def test_a_small_square_tells_whether_a_partial_factor_will_do(simulate, factored, n_features, n_factors):
    X, y, _ = simulate(low_rank.FEWEST_ROWS, n_features)
    assert gap_to_reference(X, y[:, 0], X[:200] + 0.1, kernel="rbf", alpha=0.1) < 1e-4
    assert len(factored) == n_factors


def test_a_refinement_that_stalls_gives_way_to_float64(simulate, as_if_large, factored, monkeypatch):
    X, y, _ = simulate()
    monkeypatch.setattr(exact, "MAX_ITER", 0)
    assert gap_to_reference(X, y, X, kernel="rbf") < 1e-10
    assert factored == ["float32", "float64"]
