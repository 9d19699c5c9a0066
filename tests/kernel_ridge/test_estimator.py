import tracemalloc

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.utils.estimator_checks import parametrize_with_checks

from heliaster.errors import InputError
from heliaster.kernel_ridge import KernelRidge, KernelRidgeCV


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@parametrize_with_checks(
    [
        KernelRidge(),
        KernelRidge(kernel="matern"),
        KernelRidge(kernel="precomputed"),
        KernelRidge(kernel="rbf", solver="nystrom"),
        KernelRidgeCV(),
        KernelRidgeCV([0.01], gammas=[0.1], solver="nystrom"),
    ],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_defaults_are_those_of_scikit_learn():
    assert Reference().get_params().items() <= KernelRidge().get_params().items()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alpha": [-1]}, "alpha must be"),
        ({"alpha": [1, 2, 3]}, "3 values for 2 targets"),
        ({"kernel": "gauss"}, "'kernel' parameter .*matern"),
        ({"kernel": "matern", "nu": 2}, "'nu' parameter"),
        ({"kernel": "precomputed"}, "must be square"),
        ({"kernel": "precomputed", "solver": "nystrom"}, "needs features"),
        ({"solver": "fast"}, "'solver' parameter"),
        ({"memory_limit": 4}, "in bytes"),
        ({"memory_limit": "4GB"}, "in bytes"),
        ({"memory_limit": 1e6, "solver": "exact"}, "600 rows need 3 MB, over the limit of 1 MB"),
        ({"n_centres": 0}, "'n_centres' parameter"),
    ],
)
def test_bad_settings_are_named(simulate, settings, message):
    with pytest.raises(InputError, match=message):
        KernelRidge(**settings).fit(*simulate(600))


@pytest.mark.parametrize("name", ["alpha", "gamma", "degree", "coef0", "kernel_params"])
@pytest.mark.parametrize("value", ["scale", np.nan, -np.inf])
def test_what_scikit_learn_refuses_is_refused_in_its_words(name, value):
    with pytest.raises(ValueError, match=name) as expected:
        Reference(**{name: value}).fit(np.eye(2), [1, 2])
    with pytest.raises(type(expected.value)) as found:
        KernelRidge(**{name: value}).fit(np.eye(2), [1, 2])
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("weights", [[1, -1, 1], [1, np.nan, 1], [0, 0, 0], [1, 1]])
def test_bad_weights_are_named(weights):
    with pytest.raises(InputError, match="sample_weight"):
        KernelRidge().fit(np.eye(3), [1, 2, 3], weights)


@pytest.mark.parametrize(("limit", "precision"), [(65e6, "float32"), (45e6, "float64")])
def test_an_exact_fit_keeps_to_its_memory_limit(simulate, factored, limit, precision):
    X, y, _ = simulate(3000)
    model = KernelRidge(kernel="rbf", memory_limit=limit)
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.solver_, set(factored)) == ("exact", {precision})
    assert peak < limit
