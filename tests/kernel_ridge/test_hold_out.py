"""Closed-form hold-outs give what scikit-learn gives when it really refits."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

from heliaster.errors import InputError
from heliaster.kernel_ridge import KernelRidge, KernelRidgeCV, hold_out_residuals

SHUFFLED = KFold(3, shuffle=True, random_state=0)


def refitted(X, y, weights, test, **settings):
    train = np.setdiff1d(np.flatnonzero(weights), np.arange(len(X))[test])
    return y[test] - Reference(**settings).fit(X[train], y[train], weights[train]).predict(X[test])


def assert_close(found, expected, y):
    np.testing.assert_allclose(found / y.std(axis=0), expected / y.std(axis=0), atol=2e-4, strict=True)


@pytest.mark.parametrize(
    ("kernel", "alpha", "n_features"),
    [
        *(("rbf", alpha, n) for alpha in (1, 1e-3, 1e-4, 1e-6, 1e-7, [0.1, 1e-5]) for n in (2, 8)),
        *(("laplacian", alpha, 5) for alpha in (1e-4, 1e-9, 1e-13, 0)),
        *(("linear", alpha, 5) for alpha in (1, 1e-3, 1e-7)),
    ],
)
def test_repeated_splits(simulate, any_size, kernel, alpha, n_features):
    (X, y, weights), random = simulate(200, n_features), np.random.default_rng(0)
    sets = [random.permutation(200)[:60], np.arange(200) > 120, [7], [9, 0, 9, -1]]
    found = hold_out_residuals(KernelRidge(alpha, kernel=kernel), X, y, iter(sets), weights)
    for test, residuals in zip(sets, found, strict=True):
        assert_close(residuals, refitted(X, y, weights, test, kernel=kernel, alpha=alpha), y)


def test_large_splits_share_one_float32_factor(simulate, as_if_large, factored):
    (X, y, _), random = simulate(300), np.random.default_rng(0)
    sets = [random.permutation(300)[:90] for _ in range(9)]
    found = hold_out_residuals(KernelRidge(0.01, kernel="rbf"), X, y[:, 0], sets)
    assert factored == ["float32"]
    for test, residuals in zip(sets, found, strict=True):
        assert_close(residuals, refitted(X, y[:, 0], np.ones(300), test, kernel="rbf", alpha=0.01), y[:, 0])


@pytest.mark.parametrize("test", [[], [10], [0.5], range(10), 3, [True, False]])
def test_a_bad_test_set_is_named(simulate, test):
    with pytest.raises(InputError, match="test set"):
        hold_out_residuals(KernelRidge(), *simulate(10)[:2], [test])


@pytest.mark.parametrize("groups", [None, np.array(list("abcab" * 10) + list("defghijklm"))])
def test_tuning_exposes_true_held_out_residuals(simulate, any_size, groups):
    X, y, weights = simulate(60)
    model = KernelRidgeCV(gammas=[0.03, 0.3], fit_intercept=False).fit(X, y, weights, groups)
    settings = {"kernel": "rbf", "alpha": model.alpha_, "gamma": model.gamma_}
    labels = np.arange(60) if groups is None else groups
    for label in set(labels):
        test = labels == label
        assert_close(model.residuals_[test], refitted(X, y, weights, test, **settings), y)
    assert_close(model.predict(X + 0.1), Reference(**settings).fit(X, y, weights).predict(X + 0.1), y)


@pytest.mark.parametrize(
    ("cv", "groups", "splitter"),
    [(4, None, KFold(4)), (3, np.arange(60) % 7, GroupKFold(3)), (SHUFFLED, None, SHUFFLED)],
)
def test_tuning_by_blocks_matches_cross_validation(simulate, cv, groups, splitter):
    X, y, _ = simulate(60)
    model = KernelRidgeCV([0.01], gammas=[None], cv=cv, fit_intercept=False).fit(X, y, groups=groups)
    predicted = cross_val_predict(Reference(0.01, kernel="rbf"), X, y, cv=splitter, groups=groups)
    assert_close(model.residuals_, y - predicted, y)


@pytest.mark.parametrize(("loss", "measure"), [("squared", np.square), ("absolute", np.abs)])
def test_tuning_picks_the_least_loss_for_each_target(simulate, loss, measure):
    X, _, weights = simulate(n_features=2)
    y = np.column_stack([np.sin(X[:, 0]), np.random.default_rng(1).normal(size=150)])
    model = KernelRidgeCV([1e-4, 100], gammas=[50, 0.1], loss=loss).fit(X, y, weights)
    assert (model.gamma_, list(model.alpha_)) == (0.1, [1e-4, 100])
    losses = np.average(measure(model.residuals_), axis=0, weights=weights)
    np.testing.assert_allclose(model.losses_[1].min(axis=0), losses)


def test_units_do_not_sway_a_shared_choice(simulate):
    X, y, _ = simulate()
    model = KernelRidgeCV(gammas=[0.01, 0.1, 1], alpha_per_target=False)
    choices = {(model.fit(X, y * units).alpha_, model.gamma_) for units in ([1, 1], [1e-9, 1e9])}
    assert len(choices) == 1


def test_a_penalty_too_small_to_invert_with_is_passed_over(simulate):
    X, y, _ = simulate()
    model = KernelRidgeCV([0, 1e-3], kernel="linear").fit(X, y[:, 0])
    assert model.alpha_ == 1e-3
    assert np.isinf(model.losses_[0, 0, 0])


@pytest.mark.parametrize(
    ("settings", "groups", "message"),
    [
        ({"alphas": [0]}, None, "larger `alphas=`"),
        ({"alphas": []}, None, "alpha must be"),
        ({"gammas": 0.1}, None, "gammas"),
        ({"loss": "huber"}, None, "'loss' parameter"),
        ({"cv": [([0, 1], [1, 2])]}, None, "no row twice"),
        ({"cv": []}, None, "no splits"),
        ({}, [1, 2], "label for each of 10 rows"),
        ({}, [1] * 10, "two or more"),
    ],
)
def test_bad_tuning_settings_are_named(simulate, settings, groups, message):
    with pytest.raises(InputError, match=message):
        KernelRidgeCV(**settings).fit(*simulate(10), groups=groups)


def test_more_rows_than_memory_allows_are_refused():
    X, y = np.zeros((10**6, 1)), np.zeros(10**6)
    with pytest.raises(InputError, match="over the limit"):
        KernelRidgeCV(solver="exact").fit(X, y)
    with pytest.raises(InputError, match="over the limit"):
        hold_out_residuals(KernelRidge(), X, y, [[0]])
