import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics.pairwise import pairwise_kernels

from heliaster.kernel_ridge import Kernel, blocks, predict


@pytest.mark.parametrize("name", ["rbf", "laplacian"])
@pytest.mark.parametrize("gamma", [None, 0, 3.0])
def test_kernel_matches_scikit_learn(simulate, name, gamma):
    X, Y = simulate(40)[0], simulate(30, seed=1)[0]
    expected = np.ones((40, 30)) if gamma == 0 else pairwise_kernels(X, Y, name, gamma=gamma)
    np.testing.assert_allclose(Kernel(name, gamma)(X, Y), expected, atol=1e-13)


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
def test_matern_has_the_length_scale_of_rbf(simulate, nu):
    X, Y = simulate(40)[0], simulate(30, seed=1)[0]
    np.testing.assert_allclose(Kernel("matern", 1 / 8, nu)(X, Y), Matern(2, nu=nu)(X, Y), atol=1e-13)


@given(st.sampled_from(["rbf", "matern", "laplacian"]), st.integers(-(10**9), 10**9), st.integers(0, 99))
def test_moving_the_origin_changes_nothing(simulate, name, offset, seed):
    X = np.round(simulate(20, seed=seed)[0] * 64) / 64
    np.testing.assert_allclose(Kernel(name)(X + offset, X + offset), Kernel(name)(X, X), atol=1e-13)


def test_one_wild_row_does_not_spoil_the_others(simulate):
    X = simulate(20)[0]
    wild = np.vstack([np.full(5, 1e12), X])
    np.testing.assert_allclose(Kernel()(X, wild)[:, 1:], Kernel()(X, X), atol=1e-13)


@pytest.mark.parametrize("n_rows", [0, 1, 3000])
def test_prediction_in_blocks_is_the_whole_product(simulate, monkeypatch, n_rows):
    monkeypatch.setattr(blocks, "blas_threads", lambda: 2)
    (centres, coefficients, _), X = simulate(700), simulate(n_rows, seed=1)[0]
    expected = Kernel()(X, centres) @ coefficients
    np.testing.assert_allclose(predict(Kernel(), X, centres, coefficients), expected)


def test_prediction_imports_neither_scikit_learn_nor_scipy():
    program = """
import sys, numpy as np
from heliaster.kernel_ridge import Kernel, predict
print(predict(Kernel("matern"), np.eye(1), np.eye(1), np.ones(1)), {"sklearn", "scipy"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[1.] set()\n"
