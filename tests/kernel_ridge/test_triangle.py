import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster.kernel_ridge.blocks import slices
from heliaster.kernel_ridge.solvers.triangle import Symmetric


def stored(matrix, width):
    return Symmetric([matrix[part.start :, part].copy() for part in slices(len(matrix), width)])


@given(st.integers(1, 40), st.integers(1, 12), st.integers(1, 7))
def test_every_operation_matches_dense_numpy(size, width, n_vectors):
    random = np.random.default_rng(size)
    root, vectors = random.normal(size=(size, size)), random.normal(size=(size, n_vectors))
    matrix, rows = root @ root.T, np.unique(random.integers(size, size=size))
    inverse = np.linalg.inv(matrix + np.eye(size))

    np.testing.assert_allclose(stored(matrix, width) @ vectors, matrix @ vectors, atol=1e-10)
    np.testing.assert_array_equal(stored(matrix, width).take(rows).dense(), matrix[np.ix_(rows, rows)])
    np.testing.assert_allclose(stored(matrix, width).factor(1).solve(vectors), inverse @ vectors, atol=1e-10)
    np.testing.assert_allclose(stored(matrix, width).factor(1).invert().dense(), inverse, atol=1e-10)
    np.testing.assert_allclose(stored(matrix, width).factor(1).inverse_diagonal(), inverse.diagonal())


def test_an_indefinite_matrix_has_no_factor():
    with pytest.raises(np.linalg.LinAlgError):
        stored(np.diag([1.0, 1.0, -1.0]), 2).factor()
