"""The kernel widths among which `KernelRidgeCV` chooses by default."""

from typing import Any

import numpy as np
from scipy.spatial.distance import pdist, squareform

from heliaster.kernel_ridge.blocks import Array, as_dense
from heliaster.kernel_ridge.kernels import NAMES

_SAMPLE_ROWS = 1000
# The smallest gamma, times the median squared distance between rows. The fit is then close to a plane.
_WIDEST = 1 / 256
_RATIO_BETWEEN_GAMMAS = 4
_MOST_GAMMAS = 12


def default_gammas(kernel: Any, X: Array) -> list[float | None]:
    """Return increasing gammas, for kernels from far wider than the data to as narrow as the gaps between rows.

    The result is [None], the kernel's own default, if the kernel does not depend on distance or all rows are equal.
    """
    if kernel not in NAMES:
        return [None]
    sample_rows = np.random.default_rng(0).permutation(X.shape[0])[:_SAMPLE_ROWS]
    sample = as_dense(X[sample_rows]).astype(np.float64)
    pairs = pdist(sample, "cityblock" if kernel == "laplacian" else "sqeuclidean")
    apart = pairs > 0
    if not apart.any():
        return [None]
    distances = squareform(pairs)
    to_nearest = distances.min(axis=1, where=distances > 0, initial=np.inf)
    smallest = _WIDEST / np.median(pairs[apart])
    largest = 1 / np.median(to_nearest)
    n_steps = round(np.log(largest / smallest) / np.log(_RATIO_BETWEEN_GAMMAS))
    return np.geomspace(smallest, largest, min(_MOST_GAMMAS, 1 + n_steps)).tolist()
