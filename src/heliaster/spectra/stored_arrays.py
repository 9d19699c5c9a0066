"""The names of a stellar model's arrays in its file, which have the form `component.array`."""

from collections.abc import Mapping

import numpy as np


def with_prefixes(**components: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Merge the arrays of several components of a model into one mapping, with keys such as "pca.mean"."""
    return {
        f"{component}.{name}": np.asarray(array)
        for component, arrays in components.items()
        for name, array in arrays.items()
    }


def arrays_of(arrays: Mapping[str, np.ndarray], component: str) -> dict[str, np.ndarray]:
    """Select the stored arrays of one component of a model, and drop the prefix "component." from their keys."""
    prefix = f"{component}."
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}
