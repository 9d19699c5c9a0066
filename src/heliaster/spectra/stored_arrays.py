"""How a model file names the arrays of a model's parts: `part.name`."""

from collections.abc import Mapping

import numpy as np


def with_prefixes(**parts: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return the arrays of all the parts, each named `part.name`."""
    return {
        f"{part}.{name}": np.asarray(array) for part, named in parts.items() for name, array in named.items()
    }


def arrays_of(arrays: Mapping[str, np.ndarray], part: str) -> dict[str, np.ndarray]:
    """Return the arrays named `part.name`, by name."""
    return {key.partition(".")[2]: array for key, array in arrays.items() if key.startswith(f"{part}.")}
