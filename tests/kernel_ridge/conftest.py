import numpy as np
import pytest

from heliaster.kernel_ridge.solvers import low_rank, refinement, triangle


@pytest.fixture(params=["small", "large", "very large"])
def any_size(request):
    if request.param != "small":
        request.getfixturevalue("as_if_" + request.param.replace(" ", "_"))


@pytest.fixture
def as_if_very_large(as_if_large, monkeypatch):
    """Also try a partial factor first, and give it steps enough to answer most inputs."""
    monkeypatch.setattr(low_rank, "FEWEST_ROWS", 0)
    monkeypatch.setattr(low_rank, "ALWAYS_ROWS", 0)
    monkeypatch.setattr(low_rank, "ROWS_PER_STEP", 1.3)


@pytest.fixture
def as_if_large(monkeypatch):
    """Send small inputs the way of large ones: many panels and tiles, and float32 factors."""
    monkeypatch.setattr(triangle, "PANEL_WIDTH", 64)
    monkeypatch.setattr(triangle, "CACHED_ROWS", 48)
    monkeypatch.setattr(refinement, "FEWEST_ROWS", 0)


@pytest.fixture
def factored(monkeypatch):
    """The precision of each matrix that is factored, in order."""
    seen, factor = [], triangle.Symmetric.factor

    def spy(matrix, *shift):
        seen.append(matrix.dtype.name)
        return factor(matrix, *shift)

    monkeypatch.setattr(triangle.Symmetric, "factor", spy)
    return seen


@pytest.fixture(scope="session")
def simulate():
    """Make rows, two noisy targets of very different units, and weights of which some are zero."""

    def rows(n_rows=150, n_features=5, seed=0):
        random = np.random.default_rng(seed)
        X = random.normal(size=(n_rows, n_features))
        y = np.column_stack([np.sin(2 * X[:, 0]), X[:, 0] * X[:, -1]]) + random.normal(0, 0.1, (n_rows, 2))
        weights = random.uniform(0.1, 3, n_rows) * (np.arange(n_rows) % 10 > 0)
        return X, y * [1000, 0.01] + [5000, 0], weights

    return rows
